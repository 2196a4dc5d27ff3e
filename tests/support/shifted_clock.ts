/** Moves this process's wall clock by the milliseconds in `$CLOCK_SHIFT_FILE`, which is read each time. */
const file = Deno.env.get("CLOCK_SHIFT_FILE");
const RealDate = Date;
const now = () => RealDate.now() + Number(Deno.readTextFileSync(file));

globalThis.Date = new Proxy(RealDate, {
  construct: (_, args) => args.length > 0 ? new RealDate(...args) : new RealDate(now()),
  get: (_, key) => key === "now" ? now : RealDate[key],
});
