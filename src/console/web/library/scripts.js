// Which of a card's scripts will run.

/** @import { CardScript } from '../types.js' */
import { t } from '../i18n.js'
import { fold } from '../ui/controls.js'
import { h } from '../ui/dom.js'

/** @param {CardScript[]} [scripts] */
export function scriptsView(scripts = [], open = false) {
  /** @param {CardScript} script */
  function line({ kind, name, count }) {
    if (kind === 'templates') return t('Texts with templates: {count}', { count })
    return kind === 'mvu' ? t('“{name}” keeps the state', { name }) : t('“{name}” checks the state', { name })
  }
  const lines = () => scripts.map((script) => h('p.diagnostic', {}, line(script)))
  return scripts.length > 0 && fold(t('Scripts that run: {count}', { count: scripts.length }), lines, open)
}
