// Accessibility, as axe judges it.

/** @import { Page } from 'playwright-core' */
import assert from 'node:assert/strict'
import axe from 'axe-core'

/** Fails on a serious or critical fault in what the page shows now. @param {Page} page */
export async function assertAccessible(page) {
  // Evaluated, since the page's policy refuses a script tag.
  if (!(await page.evaluate(() => 'axe' in window))) await page.evaluate(axe.source)
  const { violations } = await page.evaluate(async () => {
    // Text that is fading in has no contrast to judge.
    for (const animation of document.getAnimations()) animation.cancel()
    return axe.run({ resultTypes: ['violations'] })
  })
  const faults = violations
    .filter(({ impact }) => impact === 'serious' || impact === 'critical')
    .flatMap(({ id, nodes }) => nodes.map(({ html, failureSummary }) => `${id}: ${html}\n${failureSummary}`))
  assert.deepEqual(faults, [], `${page.url()}\n${faults.join('\n')}`)
}
