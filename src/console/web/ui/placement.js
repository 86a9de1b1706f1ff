// Where a text goes in the prompt.

/** @import { Named, Placement } from '../types.js' */
import { t } from '../i18n.js'
import { field, select } from './controls.js'
import { h } from './dom.js'

const DEFAULT_DEPTH = 2

/**
 * @template {Placement} Place
 * @param {Named[]} positions The default first. Within the chat is always offered. @param {Place} placement
 */
export function placementFields(positions, placement) {
  const roles = [
    { id: 'system', name: t('System') },
    { id: 'user', name: t('User') },
    { id: 'assistant', name: t('Assistant') },
  ]
  const position = select([...positions, { id: 'in-chat', name: t('Within the chat') }], placement.position, show)
  const depth = h('input', { type: 'number', min: '0', required: true, value: `${placement.depth ?? DEFAULT_DEPTH}` })
  const role = select(roles, placement.role)
  const within = h('fieldset', {}, h('div.fields', {}, field(t('Messages below it'), depth), field(t('Role'), role)))
  function show() {
    within.hidden = within.disabled = position.value !== 'in-chat'
  }
  show()
  return {
    element: h('div.stack', {}, field(t('Place in the prompt'), position), within),
    /** @returns {Place} */
    chosen: () =>
      within.disabled
        ? { ...placement, position: position.value }
        : { ...placement, position: position.value, depth: depth.valueAsNumber, role: role.value },
  }
}
