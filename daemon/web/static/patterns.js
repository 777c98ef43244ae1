// How a pattern reads: as a phrase, as steps, as a grammar's choices, or as a drawn tree.

import { html, svg } from "./dom.js";

const PLACEHOLDER = /(<[\w*]+>)/;
const UNSPACED = /[\p{sc=Han}\p{sc=Hiragana}\p{sc=Katakana}]/u;
const CHOICE = /(?:^|, )([\p{L}\p{N}_]+) ([=≠]) /u;

const LETTER = 7.3; // the width of one, in the tree's monospaced font
const NODE = { height: 20, padding: 12, gap: 8, level: 32, letters: 24 };

/** `style` is a bias's [opening, separator, closing]. `settings` are the stream's. */
export function drawn(row, style, settings) {
  const more = (row.capped || row.length > row.pattern.length) && html("span.joint", " …");
  return html("span.pattern", body(row, style, settings), more);
}

function body({ pattern, text }, style, settings) {
  const tree = (text !== null || settings.tokens === "brackets") && treeOf(pattern);
  if (tree) return drawnTree(tree, text ?? pattern.join(""));
  const [opening, separator, closing] = style ?? ["", " ", ""];
  if (text !== null && !style) return choices(text);
  const areSteps = settings.tokens === "template" || settings.symbols;
  if (!areSteps && `${opening}${separator}${closing}` === " ") return phrase(pattern, settings);
  if (settings.tokens === "template" && !settings.symbols) return lines(pattern, opening, separator);
  const joint = (mark) => mark.trim() && [html("span.joint", mark.trim()), " "];
  const steps = pattern.map((token, index) => [
    index > 0 && joint(separator.trim() || "→"),
    html("span.token", masked(token)),
    " ",
  ]);
  return [joint(opening), steps, joint(closing)];
}

/** Templates are whole log lines, so each has a line of its own. A set's have no order. */
function lines(templates, opening, separator) {
  if (templates.length === 1) return masked(templates[0]);
  const joint = (index) => (opening ? "•" : index ? separator.trim() || "→" : " ");
  return templates.map((each, at) => html("span.step", html("span.joint", joint(at), " "), masked(each)));
}

function phrase(tokens, settings) {
  const touches = (token, index) =>
    settings.tokens === "chars" || (UNSPACED.test(token) && UNSPACED.test(tokens[index - 1]));
  return masked(tokens.map((token, at) => (!at || touches(token, at) ? token : ` ${token}`)).join(""));
}

function masked(text) {
  return text.split(PLACEHOLDER).map((part, index) => (index % 2 ? html("span.mask", part) : part));
}

function choices(text) {
  const [before, ...parts] = text.split(CHOICE);
  const clauses = [];
  while (parts.length) {
    const [head, sign, body] = parts.splice(0, 3);
    const token = html(sign === "=" ? "span.token" : "span.token.deleted", masked(body));
    clauses.push(html("span.choice", html("span.joint", `${head} ${sign}`), " ", token), " ");
  }
  return [masked(before), clauses];
}

/** The tree that tokens such as ( a ( b ) ) spell, or null. */
function treeOf(tokens) {
  const open = [{ children: [] }];
  for (let at = 0; at < tokens.length; at++) {
    if (tokens[at] === "(" && !["(", ")", undefined].includes(tokens[at + 1])) {
      open.at(-1).children.push({ label: tokens[++at], children: [] });
      open.push(open.at(-1).children.at(-1));
    } else if (tokens[at] === ")" && open.length > 1) open.pop();
    else return null;
  }
  return open.length === 1 && open[0].children.length === 1 ? open[0].children[0] : null;
}

function drawnTree(root, description) {
  const [edges, boxes] = [[], []];
  let height = 0;

  function measure(node) {
    const letters = [...node.label];
    if (letters.length > NODE.letters) node.label = `${letters.slice(0, NODE.letters).join("")}…`;
    const cells = [...node.label].reduce((sum, letter) => sum + (letter > "\u2e7f" ? 2 : 1), 0);
    node.width = Math.round(cells * LETTER) + NODE.padding;
    node.below = node.children.reduce((sum, child) => sum + measure(child) + NODE.gap, -NODE.gap);
    return (node.room = Math.max(node.width, node.below));
  }

  function place(node, left, y) {
    const x = Math.round(left + node.room / 2) + 0.5; // so that lines are sharp
    const box = { x: x - node.width / 2, y, width: node.width, height: NODE.height, rx: 5 };
    boxes.push(svg("rect", box), svg("text", { x, y: y + 14 }, node.label));
    height = Math.max(height, y + NODE.height + 1);
    let next = left + (node.room - node.below) / 2;
    for (const child of node.children) {
      const [from, to] = [y + NODE.height, y + NODE.level];
      edges.push(`M${x},${from}V${(from + to) / 2}H${place(child, next, to)}V${to}`);
      next += child.room + NODE.gap;
    }
    return x;
  }

  const width = measure(root) + 4;
  place(root, 1, 0.5);
  const frame = { width, height, viewBox: `0 0 ${width} ${height}` };
  const lines = svg("path", { d: edges.join("") });
  return svg("svg.tree", { ...frame, role: "img", "aria-label": description }, lines, boxes);
}
