/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
/** The page that `acpmux web` serves. */
import "./disposal.ts";
import { render } from "preact";
import { App } from "./views/app.tsx";

const isFit = isSecureContext && "toBase64" in Uint8Array.prototype;

render(
  isFit ? <App /> : (
    <main class="gate">
      <h1>acpmux cannot run here</h1>
      <p>
        {isSecureContext
          ? "It needs Safari 18.2, Chrome 140, Firefox 133, or a later one."
          : "A browser keeps a key only for an HTTPS page, or one on its own machine. See acpmux web --help."}
      </p>
    </main>
  ),
  document.body,
);

// Without a worker there is only no push, and no page while offline.
navigator.serviceWorker?.register("/worker.js").catch(() => {});
navigator.serviceWorker?.addEventListener("message", ({ data }) => location.hash = String(data));
