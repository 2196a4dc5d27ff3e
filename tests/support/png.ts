import { Buffer } from "node:buffer";
import { crc32, deflateSync } from "node:zlib";

/** A valid PNG of one red square, followed by `padding` bytes that a reader passes over. */
export function png(padding = 0) {
  const chunk = (type, data) => {
    const body = Buffer.concat([Buffer.from(type), data]);
    const whole = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)]);
    whole.writeUInt32BE(data.length);
    whole.writeUInt32BE(crc32(body), whole.length - 4);
    return whole;
  };
  const row = Buffer.from(`00${"ff0000".repeat(16)}`, "hex");
  return Buffer.concat([
    Buffer.from("89504e470d0a1a0a", "hex"),
    chunk("IHDR", Buffer.from("00000010000000100802000000", "hex")),
    chunk("IDAT", deflateSync(Buffer.concat(Array(16).fill(row)))),
    chunk("IEND", Buffer.alloc(0)),
    Buffer.alloc(padding, 7),
  ]);
}
