// The buttons of a message. A finger gets no tooltip, so on a touch screen each has its label, and most are in a menu.

/** @import { IconName } from '../ui/icons.js' */
import { t } from '../i18n.js'
import { button, iconButton } from '../ui/controls.js'
import { dialog } from '../ui/dialogs.js'
import { h } from '../ui/dom.js'

/** @typedef {{icon: IconName, label: string, run: () => unknown, isMain?: boolean}} Tool */

/** @param {Tool[]} tools @returns {HTMLElement[]} */
export function toolbar(tools) {
  if (!matchMedia('(pointer: coarse)').matches) return tools.map(({ icon, label, run }) => iconButton(icon, label, run))
  const { main = [], rest = [] } = Object.groupBy(tools, ({ isMain }) =>
    isMain || tools.length === 1 ? 'main' : 'rest',
  )
  const more = { icon: /** @type {const} */ ('more'), label: t('More'), run: () => menu(rest) }
  return (rest.length ? [...main, more] : main).map(({ icon, label, run }) =>
    button(label, run, { look: 'quiet', icon }),
  )
}

/** @param {Tool[]} tools */
function menu(tools) {
  /** @param {Tool} tool */
  const row = ({ icon, label, run }) =>
    button(
      label,
      () => {
        rows.closest('dialog')?.close()
        return run()
      },
      { look: 'quiet', icon },
    )
  /** @type {HTMLElement} */
  const rows = h('div.menu', {}, tools.map(row))
  return dialog(t('This message'), rows)
}
