/** `devices.json`: the paired devices, by their public keys, and what else the page keeps. */
import * as z from "zod";
import { Failure, messageOf } from "../../protocol/failure.ts";
import { type Subscription, subscription } from "../../protocol/methods/web.ts";
import { describeIssue } from "../../protocol/shapes.ts";
import { readIfPresent, replaceFile, syncToDisk } from "../../system/files.ts";
import { parentOf } from "../../system/paths.ts";

const device = z.looseObject({
  /** Its public key, which is also its id. */
  key: z.string(),
  name: z.string(),
  pairedAt: z.string(),
  lastSeenAt: z.string(),
  subscription: subscription.optional(),
});
export type Device = z.infer<typeof device>;

const stored = z.looseObject({
  devices: z.array(device).default([]),
  /** The keys that sign push messages. */
  vapid: z.object({ publicKey: z.string(), privateKey: z.string() }).optional(),
  /** Where the page was before it was closed. A browser's key belongs to an address, so it goes there again. */
  lastListen: z.string().optional(),
});
type Stored = z.infer<typeof stored>;

export class Devices {
  #stored: Stored;

  /** @throws {Failure} When the file is broken. It is left as it is. */
  constructor(private readonly path: string) {
    try {
      this.#stored = stored.parse(JSON.parse(readIfPresent(path)?.trim() ?? "{}"));
    } catch (error) {
      const why = error instanceof z.ZodError ? describeIssue(error) : messageOf(error);
      throw new Failure(
        "config.invalid",
        `cannot read ${path}: ${why}. Mend it, or delete it and pair again`,
      );
    }
  }

  get stored(): Readonly<Stored> {
    return this.#stored;
  }

  withKey(key: string | undefined): Device | undefined {
    return this.#stored.devices.find((device) => device.key === key);
  }

  /** Adds a device under a name that is free. One that is paired already stays as it is. */
  add(key: string, wanted: string): Device {
    const { devices } = this.#stored;
    const base =
      wanted.toLowerCase().normalize("NFD").replace(/\p{Mn}/gu, "").match(/[a-z\d]+/g)?.join("-").slice(
        0,
        40,
      ) ?? "device";
    let name = base;
    for (let n = 2; devices.some((device) => device.name === name); n++) name = `${base}-${n}`;
    const now = new Date().toISOString();
    if (!this.withKey(key)) {
      this.save({ devices: [...devices, { key, name, pairedAt: now, lastSeenAt: now }] });
    }
    return this.withKey(key)!;
  }

  update(key: string, change: { lastSeenAt?: string; subscription?: Subscription }): void {
    this.save({
      devices: this.#stored.devices.map((device) => device.key === key ? { ...device, ...change } : device),
    });
  }

  remove(key: string): void {
    this.save({ devices: this.#stored.devices.filter((device) => device.key !== key) });
  }

  /** Puts a change on the disk, and only then into force. */
  save(change: Partial<Stored>): void {
    const after = { ...this.#stored, ...change };
    try {
      replaceFile(this.path, `${JSON.stringify(after, null, 2)}\n`);
      syncToDisk(parentOf(this.path));
    } catch (cause) {
      throw new Failure("store.write_failed", `cannot write ${this.path}: ${messageOf(cause)}`, {}, {
        cause,
      });
    }
    this.#stored = after;
  }
}
