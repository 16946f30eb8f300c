import { createHash } from "node:crypto";

/** Random choices that a seed repeats exactly. */
export class Dice {
  #throws = 0;

  constructor(private readonly seed: string) {}

  below(limit: number): number {
    return (
      createHash("sha256")
        .update(`${this.seed}/${this.#throws++}`)
        .digest()
        .readUInt32BE() % limit
    );
  }

  chance(percent: number): boolean {
    return this.below(100) < percent;
  }

  pick<T>(...choices: readonly T[]): T {
    return choices[this.below(choices.length)];
  }

  maybe<T>(percent: number, make: () => T): T | undefined {
    return this.chance(percent) ? make() : undefined;
  }

  several<T>(least: number, most: number, make: (index: number) => T): T[] {
    return Array.from({ length: least + this.below(most - least + 1) }, (_, index) => make(index));
  }

  /** At least one of the choices and at most `most`, none twice. */
  some<T>(most: number, choices: readonly T[]): T[] {
    return [...new Set(this.several(1, most, () => this.pick(...choices)))];
  }
}
