// A card's status bar gets a shadow root, where its classes and rules meet none of the console's.

import { h } from './dom.js'

/** The bar was written as a page of its own. */
const WHOLE_PAGE = /(?<=^|[\s,{}/])(?::root|html|body)(?=[\s,{>])/g

/** Draws each that the server has left in a `<template>`. @param {HTMLElement} prose */
export function withStatusBars(prose) {
  for (const template of prose.querySelectorAll('template')) {
    const [host, sheet] = [h('div'), new CSSStyleSheet()]
    sheet.replaceSync((template.dataset.css ?? '').replace(WHOLE_PAGE, ':host'))
    const root = host.attachShadow({ mode: 'open' })
    root.adoptedStyleSheets = [sheet]
    root.append(template.content)
    // The card's rules reach the host, but not the box that clips it.
    template.replaceWith(h('div.status-bar', {}, host))
  }
  return prose
}
