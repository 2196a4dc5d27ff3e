const PATHS = {
  inbox: "M4 13h4.5l1.5 3h4l1.5-3H20M4 13l2.5-8h11L20 13v6H4z",
  sessions: "M4 6h16M4 12h16M4 18h10",
  new: "M12 5v14M5 12h14",
  hosts: "M4 4h16v7H4zM4 13h16v7H4zM8 7.5h.01M8 16.5h.01",
  back: "M15 5l-7 7 7 7",
  more: "M4 12a1 1 0 102 0 1 1 0 10-2 0M11 12a1 1 0 102 0 1 1 0 10-2 0M18 12a1 1 0 102 0 1 1 0 10-2 0",
  send: "M12 19V5M6 11l6-6 6 6",
  down: "M12 5v14M6 13l6 6 6-6",
  stop: "M7 7h10v10H7z",
  attach: "M19 11l-7.5 7.5a4.5 4.5 0 01-6.4-6.4L13 4.3a3 3 0 014.3 4.3l-7.7 7.7a1.5 1.5 0 01-2.1-2.1L14.5 7",
  close: "M6 6l12 12M18 6L6 18",
  done: "M5 12.5l4.5 4.5L19 7.500",
  changes: "M12 4v10M7 9h10M7 19h10",
  running: "M12 4a8 8 0 108 8",
  open: "M9 6l6 6-6 6",
};

export type IconName = keyof typeof PATHS;

/** A picture beside words, or in a control that has a label. */
export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 24 24" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
