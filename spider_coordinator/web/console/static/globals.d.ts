// What the type checker cannot know: the classic scripts in vendor/, and the elements of templates/layout.html.
declare const Diff: typeof import("diff");
declare const htmx: { process(element: Element): void; ajax(verb: string, path: string, target: string): Promise<void> };

type HtmxRequest = { elt: HTMLElement; verb: string; path: string; parameters: Record<string, string> };
type HtmxAnswer = { xhr: XMLHttpRequest; serverResponse: string; isError: boolean; shouldSwap: boolean };
type HtmxEvent = CustomEvent<{ target: Swapped; requestConfig: HtmxRequest } & HtmxRequest & HtmxAnswer>;
type Swapped = { querySelector(selectors: string): HTMLElement | null } & HTMLElement;
type Listener<E, T> = (event: E & { target: T }) => unknown;

declare function addEventListener(type: "click", listener: Listener<MouseEvent, Element>): void;
declare function addEventListener(type: "change", listener: Listener<Event, HTMLInputElement>): void;
declare function addEventListener(type: "keydown", listener: Listener<KeyboardEvent, Element>): void;
declare function addEventListener(type: "paste", listener: Listener<ClipboardEvent, Element>): void;
declare function addEventListener(type: string, listener: (event: HtmxEvent) => unknown): void;

interface HTMLDialogElement {
  addEventListener(type: "htmx:afterSwap", listener: (event: HtmxEvent) => unknown): void;
  addEventListener(type: "click", listener: Listener<MouseEvent, Element>): void;
}

interface Document {
  getElementById(id: "drawer"): HTMLDialogElement;
}

interface ParentNode {
  querySelectorAll(selectors: "[data-number]"): NodeListOf<HTMLInputElement>;
  querySelectorAll(selectors: ".dropdown[open]"): NodeListOf<HTMLDetailsElement>;
}
