// What the type checker cannot know: the classic scripts in vendor/, and the elements of templates/layout.html.
declare const Diff: typeof import("diff");
declare const htmx: { process(element: Element): void; ajax(verb: string, path: string, target: string): Promise<void> };

type HtmxEvent = CustomEvent<{ target: Swapped; elt: HTMLElement; xhr: XMLHttpRequest }>;
type Swapped = { querySelector(selectors: string): HTMLElement | null } & HTMLElement;
type Listener<E, T> = (event: E & { target: T }) => unknown;

declare function addEventListener(type: "click", listener: Listener<MouseEvent, Element>): void;
declare function addEventListener(type: "change", listener: Listener<Event, HTMLInputElement>): void;
declare function addEventListener(type: "keydown", listener: (event: KeyboardEvent) => unknown): void;
declare function addEventListener(type: string, listener: (event: HtmxEvent) => unknown): void;

interface HTMLDialogElement {
  addEventListener(type: "click", listener: Listener<MouseEvent, Element>): void;
}

interface Document {
  getElementById(id: "drawer"): HTMLDialogElement;
}

interface ParentNode {
  querySelectorAll(selectors: ".dropdown[open]"): NodeListOf<HTMLDetailsElement>;
}
