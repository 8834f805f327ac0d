// Builds elements. Strings only ever become text nodes, so trace text cannot become markup.

const SVG = "http://www.w3.org/2000/svg";

const isAttributes = (value) => value?.constructor === Object;
const isPresent = (value) => value !== null && value !== undefined && value !== false;

function build(element, classes, rest) {
  const { class: more, style, ...attributes } = isAttributes(rest[0]) ? rest.shift() : {};
  const names = [...classes, more].filter(Boolean);
  if (names.length) element.setAttribute("class", names.join(" "));
  for (const [name, value] of Object.entries(style ?? {})) element.style.setProperty(name, value);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (isPresent(value)) element.setAttribute(name, value);
  }
  return fill(element, rest);
}

/** `h("a.link", {href}, "text", child, [more])`. Null, undefined and false are left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElement(tag || "div"), classes, rest);
}

export function svg(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  return build(document.createElementNS(SVG, tag), classes, rest);
}

export function fill(element, ...children) {
  element.replaceChildren();
  for (const child of children.flat(Infinity)) if (isPresent(child)) element.append(child);
  return element;
}
