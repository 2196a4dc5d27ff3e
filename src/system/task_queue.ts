/** Runs asynchronous tasks one after another. A task that fails does not stop the next. */
export class TaskQueue {
  /** How many tasks run or wait. */
  size = 0;
  #last: Promise<unknown> = Promise.resolve();

  /** Runs a task once those before it have ended. */
  run<T>(task: () => Promise<T>): Promise<T> {
    this.size++;
    const done = this.#last.then(task).finally(() => this.size--);
    this.#last = done.catch(() => {});
    return done;
  }

  /** Resolves once no task runs or waits. */
  async idle(): Promise<void> {
    while (this.size > 0) await this.#last;
  }
}
