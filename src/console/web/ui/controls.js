// Buttons, fields and the other parts that every page is made of.

/** @import { Child } from './dom.js' */
/** @import { IconName } from './icons.js' */
import { fill, h } from './dom.js'
import { icon } from './icons.js'

/**
 * Until its action has finished, a button ignores clicks. It is not disabled, which would cost it the focus.
 * @param {string} label @param {() => unknown} action
 * @param {{look?: 'plain' | 'primary' | 'quiet' | 'danger', icon?: IconName}} [options]
 */
export function button(label, action, { look = 'plain', icon: name } = {}) {
  const element = h(`button.button.${look}`, { type: 'button' }, name && icon(name), h('span', {}, label))
  element.onclick = () => whileBusy(element, action)
  return element
}

/** @param {IconName} name @param {string} label @param {() => unknown} action */
export function iconButton(name, label, action) {
  const element = h('button.icon-button', { type: 'button', title: label, ariaLabel: label }, icon(name))
  element.onclick = () => whileBusy(element, action)
  return element
}

/** @param {HTMLElement} element @param {() => unknown} action */
export async function whileBusy(element, action) {
  if (element.ariaBusy) return
  element.ariaBusy = 'true'
  try {
    await action()
  } finally {
    element.ariaBusy = null
  }
}

/** @param {string} label @param {string} href */
export function download(label, href) {
  return h('a.button.plain', { href, download: '' }, icon('download'), label)
}

/** @param {string} label @param {HTMLElement} control @param {string} [hint] */
export function field(label, control, hint) {
  control.ariaLabel = label
  return h('label.field', {}, h('span', {}, label), control, hint && h('small', {}, hint))
}

/** @param {{id: string, name: string}[]} choices @param {string | null | undefined} value @param {(id: string) => unknown} [onChoose] */
export function select(choices, value, onChoose) {
  const options = choices.map(({ id, name }) => new Option(name, id, false, id === value))
  const element = h('select', {}, options)
  let saved = element.value
  element.onchange = async () => {
    try {
      await onChoose?.(element.value)
      saved = element.value
    } finally {
      element.value = saved
    }
  }
  return element
}

/** It springs back if the change is refused. @param {string} label @param {boolean} checked @param {(on: boolean) => unknown} onSwitch */
export function toggle(label, checked, onSwitch) {
  const element = h('input.toggle', { type: 'checkbox', role: 'switch', checked, ariaLabel: label })
  element.onchange = async () => {
    const on = element.checked
    try {
      await onSwitch(on)
    } catch (error) {
      element.checked = !on
      throw error
    }
  }
  return element
}

/** @param {string} label @param {() => unknown} onInput */
export function searchBox(label, onInput) {
  return h('input.search', { type: 'search', placeholder: label, ariaLabel: label, oninput: onInput })
}

/** Its content is made when it is first opened. @param {Child} summary @param {() => Child} content */
export function fold(summary, content, open = false) {
  const body = h('div.fold-body', {}, open && content())
  const ontoggle = () => body.hasChildNodes() || fill(body, content())
  return h('details.fold', { open, ontoggle }, h('summary', {}, summary), body)
}

/** @param {string} text @param {'neutral' | 'good' | 'warn'} [tone] */
export function badge(text, tone = 'neutral') {
  return h(`span.badge.${tone}`, {}, text)
}

/** @param {'neutral' | 'good' | 'warn' | 'bad'} tone @param {Child[]} children */
export function notice(tone, ...children) {
  const lines = children.map((child) => (child && typeof child === 'string' ? h('p', {}, child) : child))
  return h(`div.notice.${tone}`, { role: tone === 'bad' ? 'alert' : 'status' }, ...lines)
}

/** @param {string} label @param {boolean} checked @param {(on: boolean) => unknown} onSwitch */
export function switchRow(label, checked, onSwitch) {
  return h('label.row.spread', {}, h('span.grow', {}, label), toggle(label, checked, onSwitch))
}

/** A whole number from 0. One that is not saved is marked as invalid. @param {number} value @param {number} max @param {(value: number) => unknown} save */
export function numberBox(value, max, save) {
  const element = h('input', { type: 'number', min: '0', max: `${max}`, required: true, value: `${value}` })
  element.onchange = async () => {
    element.ariaInvalid = null
    try {
      if (element.reportValidity()) await save(element.valueAsNumber)
    } catch (error) {
      element.ariaInvalid = 'true'
      throw error
    }
  }
  return element
}
