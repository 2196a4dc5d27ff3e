import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Whether the end of a box that may scroll has been in it. `showMore` scrolls on. */
export function useSeenWhole() {
  const box = useRef<HTMLDivElement>(null);
  const [isSeen, setSeen] = useState(false);
  useLayoutEffect(() => {
    const element = box.current!;
    const look = () => element.scrollHeight - element.scrollTop - element.clientHeight < 4 && setSeen(true);
    const observer = new ResizeObserver(look);
    observer.observe(element);
    element.addEventListener("scroll", look);
    look();
    return () => observer.disconnect();
  }, []);
  return { box, isSeen, showMore: () => box.current!.scrollBy(0, box.current!.clientHeight * 0.9) };
}
