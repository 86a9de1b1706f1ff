// Steps that the tests of all editors take.

/** @import { Page } from 'playwright-core' */
import { press, see } from './tavern.js'

export const API = '/tavernd/v1'
export const PHONE = { viewport: { width: 360, height: 700 }, hasTouch: true, isMobile: true }

/** The last control with exactly this label. @param {Pick<Page, 'getByLabel'>} scope @param {string} label */
export function control(scope, label) {
  return scope
    .getByLabel(label, { exact: true })
    .and(/** @type {Page} */ (scope).locator('input, select, textarea'))
    .last()
}

/** Presses a button that asks for a name, and waits for the editor of what it makes. @param {Page} page @param {string} label @param {string} name */
export async function create(page, label, name) {
  await page.getByRole('button', { name: label, exact: true }).first().click()
  await page.getByRole('dialog').getByLabel('Name').fill(name)
  await press(page, 'Create')
  await heading(page, name)
}

/** @param {Page} page @param {string} name */
export function heading(page, name) {
  return page.getByRole('heading', { level: 1, name, exact: true }).waitFor()
}

/** @param {Page} page */
export async function save(page) {
  await see(page, 'Unsaved changes')
  await press(page, 'Save')
  await see(page, 'All saved')
}

/** Opens a fold by its title. @param {Pick<Page, 'locator'>} scope @param {string} title */
export function unfold(scope, title) {
  return scope.locator('summary', { hasText: title }).first().click()
}
