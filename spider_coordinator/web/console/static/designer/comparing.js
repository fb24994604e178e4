// Shows how two versions differ: by node, and line by line.
import { field, note, pair, select } from "./controls.js";
import { Dialog } from "./dialog.js";
import { differences } from "./differences.js";
import { read } from "./draft.js";
import { fetchDraft } from "./saving.js";
import { Component, h } from "../vendor/preact.module.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {Map<string, () => Promise<import("./draft.js").ProcessFile>>} Sides The way to each file, by its name.
 */

const [CONTEXT, MOST_MS] = [3, 2000];

const TONES = { Changed: "busy", Moved: "busy", Added: "good", Removed: "bad" };

function byNode(old, fresh) {
  const row = (/** @type {import("./differences.js").Difference} */ { what, name, keys }) =>
    h("li", null, h("span", { class: `badge ${TONES[what]}` }, what), " ", keys ? `${name}: ${keys}` : name);
  return h("ul", { class: "plain" }, differences(old, fresh).map(row));
}

async function byLine(old, fresh) {
  await import(new URL("vendor/diff.min.js", import.meta.url).href);
  const patch = Diff.structuredPatch("", "", old, fresh, "", "", {
    context: CONTEXT,
    timeout: MOST_MS,
    stripTrailingCr: true,
  });
  if (!patch) return note("They differ too much to compare line by line.");
  const line = (each) => h({ "+": "ins", "-": "del" }[each[0]] ?? "span", null, each);
  const hunk = ({ newStart, lines }) => [
    h("span", { class: "muted" }, `Line ${newStart}`),
    lines.filter((each) => each[0] !== "\\").map(line),
  ];
  return patch.hunks.length
    ? h("pre", { class: "differences", tabIndex: 0 }, patch.hunks.map(hunk))
    : note("They are the same.");
}

/** @param {Session} session @param {import("./draft.js").ProcessFile[]} files The old one, and the new. */
export async function compared(session, ...files) {
  const [old, fresh] = await Promise.all(files.map((file) => read(session.api, file)));
  return [byNode(old.tree, fresh.tree), await byLine(files[0].source, files[1].source)];
}

/** @typedef {{session: Session, sides: Sides, from: string, to: string}} Props */

/** @extends {Component<Props, any>} */
class Comparison extends Component {
  state = { from: this.props.from, to: this.props.to, shown: null };

  componentDidMount() {
    this.#compare(this.state.from, this.state.to);
  }

  #compare(from, to) {
    const { session, sides } = this.props;
    this.setState({ from, to, shown: null });
    session.attempt(async () => {
      const files = await Promise.all([from, to].map((side) => sides.get(side)()));
      const shown = await compared(session, ...files);
      if (from === this.state.from && to === this.state.to) this.setState({ shown });
    });
  }

  render() {
    const { from, to, shown } = this.state;
    const choices = [...this.props.sides.keys()].map((side) => [side, side]);
    const picker = (label, value, onChange) => field(label, select(label, value, choices, onChange));
    return [
      pair(
        picker("From", from, (side) => this.#compare(side, to)),
        picker("To", to, (side) => this.#compare(from, side)),
      ),
      shown ?? note("Comparing…"),
    ];
  }
}

/** Right after publishing, the draft is the latest version, and what changed lies one further back. @param {Sides} sides */
async function latestChange(sides) {
  const [draft, latest, earlier] = sides.keys();
  const [one, other] = await Promise.all([draft, latest].map((side) => sides.get(side)()));
  return earlier && one.source === other.source ? { from: earlier, to: latest } : { from: latest, to: draft };
}

/** @param {Session} session */
export async function compare(session) {
  const { api, name, draft, saver } = session;
  /** @type {Sides} */
  const sides = new Map([[saver.theirs ? "My draft" : "Draft", () => draft.present.file]]);
  if (saver.theirs) sides.set("Their draft", async () => (await fetchDraft(api, name)).file);
  for (const { number } of (await api.all(`processes/${name}/versions`)).toSorted(
    (one, other) => other.number - one.number,
  )) {
    sides.set(`Version ${number}`, () => api.call(`processes/${name}/export?version=${number}`));
  }
  const content = sides.size > 1 && h(Comparison, { session, sides, ...(await latestChange(sides)) });
  const nothing = note("There is nothing to compare with until a version is published.");
  session.show({ dialog: h(Dialog, { session, title: "Compare versions", wide: sides.size > 1 }, content || nothing) });
}
