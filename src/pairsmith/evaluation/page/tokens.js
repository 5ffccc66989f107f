"use strict";
// Names and tokens only ever become text nodes. In a token, U+DC80 to U+DCFF stand for the bytes of a partial character.

const STRAY_BYTE = /[\udc80-\udcff]/u;
const UNSEEN = /([\p{C}\p{Z}])/u;
const SIGNS = new Map([[" ", "␣"], ["\n", "↵"], ["\t", "⇥"], ["\r", "␍"]]);
const byId = (id) => document.getElementById(id);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

function element(tag, className, ...children) {
  const node = document.createElement(tag);
  node.className = className;
  node.append(...children);
  return node;
}

// A string with one character for each byte. TextEncoder would replace the stray bytes.
function bytesOf(text) {
  const bytes = [];
  for (const character of text) {
    const point = character.codePointAt(0);
    if (point < 0x80 || point >> 7 === 0xdc80 >> 7) {
      bytes.push(point & 255);
      continue;
    }
    const following = point < 0x800 ? 1 : point < 0x10000 ? 2 : 3;
    bytes.push(((0xff80 >> following) & 255) | (point >> (6 * following)));
    for (let left = following - 1; left >= 0; left--) bytes.push(0x80 | ((point >> (6 * left)) & 63));
  }
  return bytes.reduce((joined, byte) => joined + String.fromCharCode(byte), "");
}

const hex = (number, width) => number.toString(16).toUpperCase().padStart(width, "0");

function tokenChip(text, className) {
  const parts = text.split(UNSEEN).map((part, index) => {
    if (index % 2 === 0) return part;
    if (STRAY_BYTE.test(part)) return element("span", "byte", hex(part.charCodeAt(0) & 255, 2));
    return element("span", "blank", SIGNS.get(part) ?? `‹${hex(part.codePointAt(0), 4)}›`);
  });
  const chip = element("span", `token ${STRAY_BYTE.test(text) ? "partial" : className}`, ...parts);
  chip.dir = directionOf(text);
  return chip;
}

function directionOf(text) {
  const letters = text.match(/\p{L}/gu) ?? [];
  const leftward = letters.filter((letter) => /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufeff]/.test(letter));
  return 2 * leftward.length > letters.length ? "rtl" : "ltr";
}

// The reverse of `bytesOf`, with every byte past ASCII left stray.
const strayBytes = (bytes) => bytes.map((byte) => String.fromCharCode(byte < 0x80 ? byte : 0xdc00 + byte)).join("");

// Stray bytes that make whole characters become those; the others become U+FFFD.
function joinBytes(text) {
  const bytes = Uint8Array.from(bytesOf(text), (byte) => byte.charCodeAt(0));
  return new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
}
