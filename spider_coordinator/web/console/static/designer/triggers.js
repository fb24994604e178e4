// What starts runs by itself.
import { choiceField, entry, field, heading, note, pair, remover, select, textField, tick } from "./controls.js";
import { Demands } from "./demands.js";
import { identity } from "./details.js";
import { schemaOf } from "./question_types.js";
import { questions } from "./questions.js";
import { at, entries, items, text, treeOf, unused } from "./tree.js";
import { properties, Value } from "./values.js";
import { h } from "../vendor/preact.module.js";

/** @typedef {import("./controls.js").Spot} Spot */

const SCHEDULES = [
  ["*/15 * * * *", "Every 15 minutes"],
  ["0 * * * *", "Every hour"],
  ["0 7 * * *", "Every day at 07:00"],
  ["0 7 * * mon-fri", "Monday to Friday at 07:00"],
  ["0 7 * * mon", "Every Monday at 07:00"],
  ["0 7 1 * *", "The first of the month at 07:00"],
];

/** @param {Spot} spot */
function schedule(spot) {
  const [cron, overlap] = [spot.at("schedule"), spot.at("overlap")];
  const usual = SCHEDULES.some(([each]) => each === cron.text);
  return [
    field(
      "When",
      select("When", cron.text, usual ? SCHEDULES : [...SCHEDULES, [cron.text, "As written below"]], cron.put),
    ),
    textField(cron, "Schedule", { kept: true, help: "Minute, hour, day of the month, month, day of the week." }),
    choiceField(spot.at("zone"), "Time zone", [
      ["", "UTC"],
      ...Intl.supportedValuesOf("timeZone").map((zone) => [zone, zone]),
    ]),
    tick("Skip while its last run is still going", overlap.text === "skip", (on) =>
      overlap.put(on ? "skip" : undefined),
    ),
  ];
}

/** @param {Spot} spot */
const form = (spot) => [
  textField(spot.at("form", "title"), "Title"),
  textField(spot.at("form", "description"), "Instructions", { lines: true }),
  note("Without fields of its own, it asks for the parameters."),
  questions(spot.at("form", "fields"), "field"),
];

/** @param {Spot} spot */
const poll = (spot) => [
  identity(spot, "trigger"),
  pair(
    textField(spot.at("every"), "Look every", { placeholder: "1m" }),
    textField(spot.at("timeout"), "Timeout", { placeholder: "10m" }),
  ),
  properties(spot.at("inputs"), spot.session.catalogue.find(spot.at("trigger").text).activity?.inputs),
  heading("Demands"),
  h(Demands, { spot, id: `trigger/${spot.at("id").text}` }),
];

const KINDS = {
  schedule: { title: "Schedule", gives: ["time"], first: SCHEDULES[3][0], parts: schedule },
  webhook: {
    title: "Webhook",
    gives: ["body", "query", "headers"],
    first: true,
    parts: () => note("It gets its secret address when the process is published."),
  },
  form: { title: "Public form", gives: ["answers"], first: {}, parts: form },
  queue: {
    title: "Queue",
    gives: ["entry"],
    first: "",
    parts: (spot) =>
      h(Value, {
        spot: spot.at("queue"),
        label: "Queue",
        schema: { "x-spider": "queue" },
        constant: true,
        kept: true,
        required: true,
      }),
  },
  trigger: { title: "A module's trigger", gives: ["item"], first: "", parts: poll },
};

/** @param {Spot} spot */
function trigger(spot) {
  const { session } = spot;
  const [kind, id] = [KINDS[spot.keys.find((key) => Object.hasOwn(KINDS, key))], spot.at("id").text];
  const mapped = spot.at("parameters").seeing(() => new Map(kind?.gives.map((name) => [name, "From the trigger"])));
  const names = new Set([...entries(at(session.tree, "parameters")).keys(), ...mapped.keys]);
  return entry(
    `Trigger ${id}`,
    [h("strong", { "data-trigger": id }, kind?.title ?? "Trigger"), remover(spot, `trigger ${id}`)],
    pair(
      textField(spot.at("name"), "Display Name", { placeholder: id }),
      choiceField(
        spot.at("environment"),
        "Environment",
        session.environments.map((each) => [each, each]),
      ),
    ),
    kind?.parts(spot),
    names.size > 0 && heading("The run's parameters"),
    [...names].map((name) =>
      h(Value, {
        key: name,
        spot: mapped.at(name),
        label: name,
        schema: schemaOf(at(session.tree, "parameters", name)),
        start: "expression",
      }),
    ),
  );
}

/** @param {Spot} spot */
export function triggers(spot) {
  const { catalogue, environment } = spot.session;
  const ofModules = catalogue.offered.flatMap(({ major, description: module }) =>
    catalogue
      .offersOf(module.name, "triggers")
      .map((offer) => [
        `${module.name}/${offer.name}@${offer.major}`,
        `${module.title}: ${offer.title}${offer.major === major ? "" : ` (${offer.major}).*`}`,
      ]),
  );
  const add = (chosen) => {
    const wanted = chosen in KINDS ? chosen : catalogue.find(chosen).activityName;
    const id = unused(wanted, new Set(items(spot.tree).map((each) => text(each, "id"))));
    const zone = chosen === "schedule" && { zone: Intl.DateTimeFormat().resolvedOptions().timeZone };
    spot.append(
      treeOf({
        id,
        environment,
        ...(chosen in KINDS ? { [chosen]: KINDS[chosen].first } : { trigger: chosen }),
        ...zone,
      }),
    );
  };
  const own = Object.entries(KINDS)
    .filter(([key]) => key !== "trigger")
    .map(([key, { title }]) => [key, title]);
  return [
    note("A trigger starts runs without a person, once the process is published."),
    items(spot.tree).map((_, index) => trigger(spot.at(index))),
    select("Add trigger", "", [["", "Add trigger…"], ...own, ...ofModules], add),
  ];
}
