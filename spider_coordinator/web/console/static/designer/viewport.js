// Zooming and panning.

const [LEAST, MOST, MARGIN] = [0.1, 2, 48];

export class Viewport {
  x = 0;
  y = 0;
  scale = 1;

  /** @param {HTMLElement} frame @param {HTMLElement} plane @param {(scale: number) => void} onZoom */
  constructor(frame, plane, onZoom) {
    this.frame = frame;
    this.plane = plane;
    this.onZoom = onZoom;
    frame.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => this.#grab(event));
    let width = frame.clientWidth;
    new ResizeObserver(() => {
      this.pan((frame.clientWidth - width) / 2, 0);
      width = frame.clientWidth;
    }).observe(frame);
  }

  pan(dx, dy) {
    [this.x, this.y] = [this.x + dx, this.y + dy];
    this.plane.style.transform = `translate(${Math.round(this.x)}px, ${Math.round(this.y)}px) scale(${this.scale})`;
  }

  /** Around a point of the frame. */
  zoom(factor, x = this.frame.clientWidth / 2, y = this.frame.clientHeight / 2) {
    const scale = Math.min(MOST, Math.max(LEAST, this.scale * factor));
    const growth = scale / this.scale - 1;
    this.scale = scale;
    this.pan((this.x - x) * growth, (this.y - y) * growth);
    this.onZoom(scale);
  }

  /** Shows all of a picture or, if that would take less than the `least` scale, its top around `middle`. */
  fit({ width, height }, least = LEAST, middle = width / 2) {
    const { clientWidth, clientHeight } = this.frame;
    this.scale = Math.max(least, Math.min(1, clientWidth / width, (clientHeight - 16) / height));
    [this.x, this.y] = [clientWidth / 2 - (width * this.scale <= clientWidth ? width / 2 : middle) * this.scale, 8];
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

  /** @param {WheelEvent} event */
  #wheel(event) {
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    if (event.ctrlKey || event.metaKey)
      this.zoom(Math.exp(-event.deltaY / 400), event.clientX - left, event.clientY - top);
    else this.pan(-event.deltaX, -event.deltaY);
  }

  /** @param {PointerEvent} event */
  #grab({ target, pointerId, button, clientX, clientY }) {
    if (button === 2 || (target instanceof Element && target.closest("button"))) return;
    const held = new AbortController();
    let last = { clientX, clientY };
    const follow = (event) => {
      this.pan(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    };
    this.frame.setPointerCapture(pointerId);
    this.frame.addEventListener("pointermove", follow, { signal: held.signal });
    this.frame.addEventListener("lostpointercapture", () => held.abort(), { signal: held.signal });
  }
}
