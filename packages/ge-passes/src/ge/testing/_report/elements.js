"use strict";
// Every name from the model reaches the page as a text node, never as markup.
const data = JSON.parse(document.getElementById("data").textContent);
const $ = (id) => document.getElementById(id);

function html(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Fills a definition list, without the facts that are empty. */
function showFacts(list, facts) {
  list.replaceChildren(...facts.filter(([, fact]) => fact).flatMap(([term, fact]) => [html("dt", "", term), html("dd", "", fact)]));
}
