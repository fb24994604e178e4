// What a node or the process needs of an agent, and how many agents have that.
import { adder, entry, heading, keyBox, note, numberBox, partsOf, remover, select } from "./controls.js";
import { converted } from "./conversions.js";
import { icon } from "../diagram/icons.js";
import { TextBox } from "./text_box.js";
import { isNull, items, text, treeOf } from "./tree.js";
import { Component, h } from "../vendor/preact.module.js";

/** @typedef {import("./controls.js").Spot} Spot */

const TESTS = [
  ["any", "exists"],
  ["is", "is"],
  ["not", "is not"],
  ["one_of", "is one of"],
  ["at_least", "is at least"],
  ["version", "has version"],
];
const EXAMPLES = { one_of: "red, blue", at_least: "8", version: ">=2019" };
const SOURCES = {
  definition: "The definition",
  node: "A sub-process around it",
  module: "The module",
  activity: "The activity",
};

/** @param {Spot} spot */
function demand(spot, index) {
  const tests = spot.tree instanceof Map ? spot.keys : [isNull(spot.tree) ? "any" : "is"];
  const placeOf = (test) => (test === "is" ? spot : spot.at(test));
  const typedIn = (own) =>
    own.text ||
    items(own.tree)
      .map((each) => text(each))
      .join(", ");
  const written = (test, typed) => {
    if (test === "at_least") return converted(typed, "number") ?? { plain: EXAMPLES[test] };
    return test === "one_of" ? partsOf(typed, ",") : typed.trim();
  };
  const change = (test) => {
    spot.setAside(tests[0]);
    const value = written(test, typedIn(placeOf(tests[0] ?? "any")) || (EXAMPLES[test] ?? ""));
    const isCarried = tests.length === 1 && tests[0] !== "any" && tests[0] !== "at_least";
    const fresh = test === "any" ? treeOf(null) : test === "is" ? value : new Map([[test, value]]);
    spot.put(isCarried ? fresh : (spot.recall(test) ?? fresh));
  };
  const box = (test) => {
    const own = placeOf(test);
    const reading =
      test === "at_least"
        ? numberBox(own, { required: true })
        : { value: typedIn(own), onCommit: (typed) => own.put(written(test, typed)) };
    return h(TextBox, { key: test, label: "Value", placeholder: EXAMPLES[test], ...reading });
  };
  const further = (test) =>
    h(
      "div",
      { class: "line" },
      `and ${TESTS.find(([key]) => key === test)?.[1] ?? test}`,
      box(test),
      remover(spot.at(test), test),
    );
  return entry(
    `Demand ${index + 1}`,
    [
      keyBox(spot, "Capability"),
      select("Test", tests[0] ?? "any", TESTS, change),
      remover(spot, `demand ${spot.path.at(-1)}`),
    ],
    tests[0] && tests[0] !== "any" && box(tests[0]),
    tests.slice(1).map(further),
  );
}

/** @param {Spot} spot */
export const ownDemands = (spot) => [
  spot.keys.map((key, index) => demand(spot.at(key), index)),
  adder("Add demand", () => spot.add("capability", treeOf(null))),
];

/** @typedef {{spot: Spot, id: string}} Props */

/** @extends {Component<Props, any>} */
export class Demands extends Component {
  state = { match: null, refusal: "" };
  #asked;

  componentDidMount() {
    this.componentDidUpdate();
  }

  async componentDidUpdate() {
    const { api, draft } = this.props.spot.session;
    const { file } = draft.present;
    if (file === this.#asked) return;
    this.#asked = file;
    const asking = file.then((each) => api.call("process-matches", { ...each, node: this.props.id }));
    const state = await asking.then(
      (match) => ({ match, refusal: "" }),
      ({ message }) => ({ match: null, refusal: message }),
    );
    if (file === this.#asked) this.setState(state);
  }

  render() {
    const own = this.props.spot.at("demands");
    const { match, refusal } = this.state;
    const isOwn = ({ source, key }) => source === "node" && own.keys.some((each) => each.trim().toLowerCase() === key);
    const others = match?.demands.filter((each) => !isOwn(each)) ?? [];
    const unmet = match?.demands.filter(({ agents }) => match.of && !agents).map((each) => each.text) ?? [];
    const words =
      match &&
      `${match.agents} of ${match.of} ${match.of === 1 ? "agent" : "agents"} ${match.agents === 1 ? "meets" : "meet"} all demands.`;
    return [
      match &&
        h(
          "p",
          { class: `notice ${match.agents ? "good" : "warning"}`, role: "status" },
          icon(match.agents ? "good" : "warning"),
          words,
          unmet.length > 0 && ` None has ${unmet.join(", ")}.`,
        ),
      refusal && note(refusal),
      h("div", { class: "stack", key: "own" }, ownDemands(own)),
      others.length > 0 && [
        heading("Set elsewhere"),
        h(
          "dl",
          { class: "facts" },
          others.map((each) => [h("dt", null, SOURCES[each.source]), h("dd", null, h("code", null, each.text))]),
        ),
      ],
    ];
  }
}
