import { Buffer } from "node:buffer";
import { createHash } from "node:crypto";
import { gunzipSync } from "node:zlib";
import { Failure } from "../../protocol/failure.ts";

/** The build replaces this name with the page's files: gzip in base64, by name. From source it is undefined. */
declare const ACPMUX_PAGE: Record<string, string> | undefined;

const TYPES: Record<string, string> = {
  html: "text/html; charset=utf-8",
  js: "text/javascript; charset=utf-8",
  css: "text/css; charset=utf-8",
  png: "image/png",
  webmanifest: "application/manifest+json",
};

/** One of the page's own files. */
export interface PageFile {
  type: string;
  etag: string;
  gzip: Uint8Array;
  plain: Uint8Array;
}

/** The files, by path. */
export function pageFiles(): Map<string, PageFile> {
  const packed = typeof ACPMUX_PAGE === "undefined" ? undefined : ACPMUX_PAGE;
  if (!packed) {
    throw new Failure("listen.failed", "only a built acpmux has the page", { try: "deno task build" });
  }
  return new Map(
    Object.entries(packed).map(([name, base64]) => {
      const gzip = Buffer.from(base64, "base64");
      const etag = `W/"${createHash("sha256").update(gzip).digest("hex").slice(0, 16)}"`;
      const file = { type: TYPES[name.split(".").at(-1)!]!, etag, gzip, plain: gunzipSync(gzip) };
      return [name === "index.html" ? "/" : `/${name}`, file];
    }),
  );
}
