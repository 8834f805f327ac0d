// A session's pieces, read from the saved file.
import { literalTrail } from "./literal-trail.js";

export class SavedSource {
  isLive = false;
  #pieces;
  #trails;

  constructor(pieces) {
    this.#pieces = pieces;
    this.#trails = new Map(pieces.trails);
  }

  piece(kind, id) {
    if (kind !== "trail") return { value: this.#pieces[`${kind}s`][id] };
    if (!this.#trails.has(id)) {
      this.#trails.set(
        id,
        literalTrail(this.#pieces, (ref) => this.known(ref), id),
      );
    }
    return { value: this.#trails.get(id) };
  }

  known(ref) {
    return typeof ref === "string" ? ref : this.#pieces.texts[ref.id];
  }

  async whole(ref) {
    return this.known(ref);
  }
}
