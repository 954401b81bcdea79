// Shows a task's data. A value is an image or audio if it is an address, and its ending or its key says so.

const ADDRESS = /^https?:\/\/\S+$/i;
const MEDIA = [
  ["audio", /^data:audio\/|^https?:[^?#]*\.(mp3|wav|ogg|oga|opus|m4a|aac|flac)([?#]|$)/i, /audio|sound|recording/i],
  ["video", /^data:video\/|^https?:[^?#]*\.(mp4|webm|mov)([?#]|$)/i, /video/i],
  ["img", /^data:image\/|^https?:[^?#]*\.(jpe?g|png|gif|webp|avif|svg|bmp)([?#]|$)/i, /image|img|photo|picture/i],
];

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showContent(place, data) {
  const isRecord = data !== null && typeof data === "object" && !Array.isArray(data);
  const entries = isRecord ? Object.entries(data) : [["", data ?? "This task has no content."]];
  const named = entries.length > 1;
  place.replaceChildren(
    ...entries.map(([key, value]) => element("div", {}, named ? element("small", {}, key) : "", ...shown(key, value))),
  );
}

function shown(key, value) {
  if (Array.isArray(value)) return value.flatMap((each) => shown(key, each));
  if (typeof value !== "string") return [element("pre", {}, JSON.stringify(value, null, 2))];
  const [tag] = MEDIA.find(([, ending]) => ending.test(value)) ??
    MEDIA.find(([, , name]) => ADDRESS.test(value) && name.test(key)) ?? [];
  if (tag) {
    const media = element(tag, { src: value, alt: key || "The task's image", controls: true });
    media.onerror = () => media.replaceWith(element("p", { className: "note bad" }, `This did not load: ${value.slice(0, 200)}`));
    return [media];
  }
  const text = ADDRESS.test(value) ? element("a", { href: value, target: "_blank", rel: "noreferrer" }, value) : value;
  return [element("p", { className: "prose", dir: "auto" }, text)];
}
