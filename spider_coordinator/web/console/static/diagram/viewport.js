// Zooming and panning: by mouse, wheel, keyboard and fingers.

const [LEAST, MOST, ZOOM_STEP] = [0.1, 2, 1.25];
const [MARGIN, TOP, PAN_STEP] = [48, 8, 80];
const DIRECTIONS = { ArrowLeft: [1, 0], ArrowRight: [-1, 0], ArrowUp: [0, 1], ArrowDown: [0, -1] };

const within = (low, value, high) => Math.min(high, Math.max(low, value));

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;
  /** @type {Map<number, {x: number, y: number}>} Where each pointer that holds the picture is. */ #held = new Map();

  /**
   * @param {HTMLElement} frame Its first child is what moves.
   * @param {() => {width: number, height: number}} size Of the picture.
   * @param {(scale: number) => void} onZoom
   * @param {boolean} isInPage If so the picture stops at its edges, and the page scrolls instead.
   */
  constructor(frame, size, onZoom, isInPage) {
    this.frame = frame;
    this.plane = /** @type {HTMLElement} */ (frame.firstElementChild);
    this.size = size;
    this.onZoom = onZoom;
    this.isInPage = isInPage;
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    frame.addEventListener("keydown", (event) => this.#press(event));
    frame.addEventListener("focusin", ({ target }) => {
      if (target instanceof Element && target !== frame && target.matches(":focus-visible")) this.reveal(target);
    });
    frame.addEventListener("pointerdown", (event) => this.#grab(event));
    frame.addEventListener("pointermove", (event) => this.#follow(event));
    frame.addEventListener("pointerup", ({ pointerId }) => this.#held.delete(pointerId));
    frame.addEventListener("pointercancel", ({ pointerId }) => this.#held.delete(pointerId));
    let width = frame.clientWidth;
    new ResizeObserver(() => {
      this.pan((frame.clientWidth - width) / 2, 0);
      width = frame.clientWidth;
    }).observe(frame);
  }

  /** Returns whether the picture has moved. */
  pan(dx, dy) {
    const [x, y] = [this.x, this.y];
    [this.x, this.y] = [x + dx, y + dy];
    if (this.isInPage) this.#stopAtEdges();
    this.plane.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px) scale(${this.scale})`;
    return this.x !== x || this.y !== y;
  }

  #stopAtEdges() {
    const { width, height } = this.size();
    const [across, down] = [this.frame.clientWidth - width * this.scale, this.frame.clientHeight - height * this.scale];
    this.x = across > 0 ? across / 2 : within(across, this.x, 0);
    // The end of a long picture can be lifted clear of the buttons.
    this.y = down >= TOP ? TOP : within(down - MARGIN, this.y, TOP);
  }

  /** Around a point of the frame. */
  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = within(LEAST, this.scale * factor, MOST);
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
    this.onZoom(scale);
  }

  zoomIn() {
    this.zoom(ZOOM_STEP);
  }

  zoomOut() {
    this.zoom(1 / ZOOM_STEP);
  }

  /** Shows all of the picture or, if that would take less than the `least` scale, its top around `middle`. */
  fit(least = LEAST, middle = this.size().width / 2) {
    const [{ width, height }, { clientWidth, clientHeight }] = [this.size(), this.frame];
    this.scale = Math.max(least, Math.min(1, clientWidth / width, (clientHeight - 2 * TOP) / height));
    [this.x, this.y] = [clientWidth / 2 - (width * this.scale <= clientWidth ? width / 2 : middle) * this.scale, TOP];
    this.zoom(1);
  }

  /** Pans as little as will bring an element into view. @param {Element} element */
  reveal(element) {
    const [inner, outer] = [element.getBoundingClientRect(), this.frame.getBoundingClientRect()];
    const shift = (low, high) =>
      Math.max(outer[low] + MARGIN - inner[low], Math.min(0, outer[high] - MARGIN - inner[high]));
    this.pan(
      inner.width + 2 * MARGIN > outer.width
        ? (outer.left + outer.right - inner.left - inner.right) / 2
        : shift("left", "right"),
      shift("top", "bottom"),
    );
  }

  /** The point of the picture that is under the pointer. @param {MouseEvent} event */
  pointOf({ clientX, clientY }) {
    const { left, top } = this.frame.getBoundingClientRect();
    return { x: (clientX - left - this.x) / this.scale, y: (clientY - top - this.y) / this.scale };
  }

  #zoomAt(factor, clientX, clientY) {
    const { left, top } = this.frame.getBoundingClientRect();
    this.zoom(factor, clientX - left, clientY - top);
  }

  /** @param {WheelEvent} event */
  #wheel(event) {
    if (event.ctrlKey || event.metaKey) this.#zoomAt(Math.exp(-event.deltaY / 400), event.clientX, event.clientY);
    else if (!this.pan(-event.deltaX, -event.deltaY)) return;
    event.preventDefault();
  }

  /** @param {KeyboardEvent} event */
  #press(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const [dx, dy] = DIRECTIONS[event.key] ?? [0, 0];
    if (event.key === "+" || event.key === "=") this.zoomIn();
    else if (event.key === "-") this.zoomOut();
    else if (event.key === "0") this.fit();
    else if (!this.pan(dx * PAN_STEP, dy * PAN_STEP)) return;
    event.preventDefault();
  }

  /** A finger may start on a card, since on a phone the cards leave little else. @param {PointerEvent} event */
  #grab({ target, pointerId, pointerType, button, clientX, clientY }) {
    if (pointerType !== "touch") {
      if (button === 2 || (target instanceof Element && target.closest("a, button"))) return;
      this.frame.setPointerCapture(pointerId);
    }
    this.#held.set(pointerId, { x: clientX, y: clientY });
  }

  /** @param {PointerEvent} event */
  #follow({ pointerId, pointerType, clientX: x, clientY: y }) {
    const last = this.#held.get(pointerId);
    if (!last) return;
    this.#held.set(pointerId, { x, y });
    const other = [...this.#held].find(([id]) => id !== pointerId)?.[1];
    if (other) {
      const apart = (point) => Math.max(1, Math.hypot(point.x - other.x, point.y - other.y));
      this.pan((x - last.x) / 2, (y - last.y) / 2);
      this.#zoomAt(apart({ x, y }) / apart(last), (x + other.x) / 2, (y + other.y) / 2);
      return;
    }
    const before = this.y;
    this.pan(x - last.x, y - last.y);
    if (pointerType === "touch" && this.y === before) scrollBy(0, last.y - y);
  }
}
