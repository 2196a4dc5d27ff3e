/** Safari has no `Symbol.dispose`. This is the one that the bundler's `using` falls back on. */
(Symbol as { dispose: symbol }).dispose ??= Symbol.for("Symbol.dispose");
