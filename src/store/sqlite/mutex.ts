/** Admits one holder at a time, in the order of their arrival. */
export class Mutex {
  readonly #waiting: (() => void)[] = [];
  #isHeld = false;

  async acquire(): Promise<void> {
    if (this.#isHeld) await new Promise<void>((enter) => this.#waiting.push(enter));
    this.#isHeld = true;
  }

  release(): void {
    const enter = this.#waiting.shift();
    if (enter) enter();
    else this.#isHeld = false;
  }
}
