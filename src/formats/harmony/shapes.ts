/** Numbers JSON values so that equal ones share a number. Each object is looked into only once. */
export class Shapes {
  readonly #byObject = new WeakMap<object, number>();
  readonly #bySpelling = new Map<string, number>();

  distinct<Value extends object>(values: Value[]): Value[] {
    return [...new Map(values.map((each) => [this.#numberOf(each), each])).values()];
  }

  #numberOf(value: object): number {
    const known = this.#byObject.get(value);
    if (known !== undefined) return known;

    const members = Object.entries(value).map(([key, each]) => [
      key,
      typeof each === "object" && each !== null ? [this.#numberOf(each)] : each,
    ]);
    const spelling = JSON.stringify([Array.isArray(value), members]);
    const number = this.#bySpelling.get(spelling) ?? this.#bySpelling.size;
    this.#bySpelling.set(spelling, number);
    this.#byObject.set(value, number);
    return number;
  }
}
