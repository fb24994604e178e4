// What an expression at one place can read: its variables, and their keys, which the coordinator works out.

/** @typedef {{key: string, type: string, code: string}} Key */

/** Each variable's name, with where it comes from. @extends {Map<string, string>} */
export class Names extends Map {
  /**
   * @param {Iterable<[string, string]>} variables @param {import("./session.js").Session} session
   * @param {string} [node] A node's id, or trigger/ID.
   */
  constructor(variables, session, node) {
    super(variables);
    this.session = session;
    this.node = node;
  }

  /**
   * The keys that can follow a dot, given the expression on either side of it. A file that cannot be read has none.
   * @param {string} before @param {string} after @returns {Promise<Key[]>}
   */
  keysBetween(before, after) {
    const { api, draft } = this.session;
    return draft.present.file
      .then((file) => api.call("process-completions", { ...file, node: this.node, before, after }))
      .then(
        ({ keys }) => keys,
        () => [],
      );
  }
}
