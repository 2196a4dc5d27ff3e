/** Pairing: by the link's code at once, or by one that is typed. */
import { useEffect, useState } from "preact/hooks";
import { Failure } from "../../src/protocol/failure.ts";
import { Command, Form, Problem } from "../parts/basics.tsx";
import { followFleet, link } from "../state/daemon.ts";
import { pair } from "../state/device_key.ts";
import { resumeUnsent } from "../state/outbox.ts";

function guessName(): string {
  const { userAgent } = navigator;
  const among = (...names: string[]) => names.find((name) => userAgent.includes(name));
  return among("iPhone", "iPad", "Android") ??
    [among("Mac", "Windows", "Linux"), among("Firefox", "Edg", "Chrome", "Safari")?.replace("Edg", "Edge")]
      .join(" ");
}

interface StartUp {
  problem?: Failure;
  /** Pairs if there is a code, and then connects. */
  begin(code?: string, name?: string): Promise<void>;
}

export function useStartUp(): StartUp {
  const [problem, setProblem] = useState<Failure>();
  async function begin(code?: string, name = guessName()): Promise<void> {
    try {
      if (code) await pair(code, name);
    } catch (error) {
      setProblem(Failure.from(error));
      // A browser that is paired already may have been given an old link.
      if (link.value === "unpaired") return;
    }
    link.value = "connecting";
    followFleet();
  }
  useEffect(() => {
    let hasBegun = false;
    const takeLink = () => {
      const code = /^#pair=([\w-]+)/.exec(location.hash)?.[1];
      if (code) location.replace("#/");
      if (!hasBegun || code && link.value === "unpaired") begin(code);
      else if (code) pair(code, guessName()).catch(() => {}); // That only uses the code up.
      hasBegun = true;
    };
    takeLink();
    addEventListener("hashchange", takeLink);
    return link.subscribe((state) => {
      if (state !== "up") return;
      setProblem(undefined);
      resumeUnsent();
    });
  }, []);
  return { problem, begin };
}

export function Pair({ problem, begin }: StartUp) {
  return (
    <main class="gate">
      <img src="/icon.png" alt="" width={56} height={56} />
      <h1>Pair this device</h1>
      <Command
        line="acpmux web"
        label="For a code, run this in a terminal on the machine that serves this page:"
      />
      <Form onDone={(form) => begin(String(form.get("code")), String(form.get("name")))}>
        <label class="field">
          <span>Code</span>
          <input
            class="code"
            type="text"
            name="code"
            required
            placeholder="XXXX-XXXX"
            autocomplete="one-time-code"
            autocapitalize="characters"
            spellcheck={false}
          />
        </label>
        <label class="field">
          <span>A name for this device</span>
          <input type="text" name="name" maxLength={40} defaultValue={guessName()} />
        </label>
        <Problem
          of={problem &&
            { message: problem.message, facts: problem.facts.try === "acpmux web" ? {} : problem.facts }}
        />
        <button type="submit" class="primary">Pair</button>
      </Form>
    </main>
  );
}
