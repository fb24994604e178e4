// The draft's history: who saved it when, what each save changed, and restoring.
import { say } from "../toasts.js";
import { compared } from "./comparing.js";
import { note, select } from "./controls.js";
import { button, Dialog } from "./dialog.js";
import { fetchDraft } from "./saving.js";
import { Component, h } from "../vendor/preact.module.js";

/**
 * @typedef {import("./session.js").Session} Session
 * @typedef {import("./saving.js").State} State
 * @typedef {{session: Session, states: State[], first: State, view: string}} Props
 */

const VIEWS = [
  ["saved", "What changed since the state before it"],
  ["restored", "What restoring it would change"],
];
const TIME = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** @param {State} state */
function how({ cause, restored_from: earlier, saved_by: user, revision }) {
  const deeds = { import: "imported a file", publish: "published a file", restore: `restored revision ${earlier}` };
  return user ? `${user} ${deeds[cause] ?? (revision === 1 ? "began it" : "edited it")}` : "From before the history";
}

/** @extends {Component<Props, any>} */
class History extends Component {
  state = { chosen: this.props.first, view: this.props.view, shown: null };

  componentDidMount() {
    this.#show(this.state.chosen, this.state.view);
    setTimeout(() => document.querySelector(".history [aria-pressed=true]")?.scrollIntoView({ block: "nearest" }));
  }

  /** @param {State} chosen */
  #show(chosen, view) {
    const { session, states } = this.props;
    const fileOf = async ({ revision }) => (await fetchDraft(session.api, session.name, revision)).file;
    const earlier = states[states.indexOf(chosen) + 1];
    this.setState({ chosen, view, shown: null });
    session.attempt(async () => {
      const from = view === "restored" ? await session.draft.present.file : earlier && (await fileOf(earlier));
      const shown = from ? await compared(session, from, await fileOf(chosen)) : note("The history begins here.");
      if (chosen === this.state.chosen && view === this.state.view) this.setState({ shown });
    });
  }

  async #restore() {
    const [{ session }, { revision }] = [this.props, this.state.chosen];
    if (!(await session.saver.save())) {
      session.show({ dialog: null });
      return say("The draft must be saved before you restore another state.");
    }
    await session.saver.restore(revision);
    session.show({ dialog: null, overtaken: null });
    say(`Restored revision ${revision}. Undo takes that back.`);
  }

  render() {
    const [{ session, states }, { chosen, view, shown }] = [this.props, this.state];
    const row = (/** @type {State} */ state) =>
      h(
        "li",
        null,
        h(
          "button",
          { type: "button", "aria-pressed": state === chosen, onClick: () => this.#show(state, view) },
          h(
            "strong",
            null,
            `Revision ${state.revision}`,
            state === states[0] && h("span", { class: "tag" }, "Present"),
          ),
          h("span", null, how(state)),
          state.saved_at && h("small", null, TIME.format(new Date(state.saved_at))),
        ),
      );
    const restore = { type: "button", class: "primary", disabled: chosen === states[0] };
    const buttons = [
      h(
        "button",
        { ...restore, onClick: () => session.attempt(() => this.#restore()) },
        `Restore revision ${chosen.revision}`,
      ),
      button("Cancel", () => session.show({ dialog: null })),
    ];
    const comparison = [select("Show", view, VIEWS, (other) => this.#show(chosen, other)), shown ?? note("Comparing…")];
    return h(
      Dialog,
      { session, title: "History", wide: true, buttons },
      h(
        "div",
        { class: "history" },
        h("ol", { "aria-label": "Saved states" }, states.map(row)),
        h("section", { "aria-label": "Differences", tabIndex: 0 }, comparison),
      ),
    );
  }
}

/** With a revision, it opens on what restoring that would change. @param {Session} session @param {number} [revision] */
export async function showHistory(session, revision) {
  await session.saver.save(true);
  /** @type {State[]} */ const states = await session.api.all(`processes/${session.name}/draft/history`);
  // If that state has been thinned out, the next one has its work too.
  const first = states.findLast((state) => state.revision >= revision) ?? states[0];
  session.show({ dialog: h(History, { session, states, first, view: revision ? "restored" : "saved" }) });
}
