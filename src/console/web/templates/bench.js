// A preset's draft beside the catalog: what each of its entries is tied to, and the edits that change that.

/** @import { OpenPreset, Prompt } from '../editors/preset-draft.js' */
/** @import { Catalog, Fingerprint, Template, TemplateBinding } from '../types.js' */
import { promptsOf } from '../editors/preset-draft.js'

const HOST_PROMPT = 'dsh-preset-enhance:dsh-system-prompt'

/** A template as the catalog lists it now. @typedef {Template & {provider: string, pin: Fingerprint}} Offer */

/**
 * @typedef {object} Entry
 * @property {Prompt} prompt
 * @property {'plain' | 'pinned' | 'changed' | 'missing' | 'automatic' | 'conflict' | 'opted-out'} state
 * @property {Offer[]} candidates The templates that name it as their marker.
 * @property {TemplateBinding} [binding]
 * @property {Offer} [offer] Its template, as the catalog has it now.
 */

/** @param {Catalog} catalog @returns {Offer[]} */
export function offersOf({ providers, fingerprints }) {
  const templates = providers.flatMap(({ title, templates }) => templates.map((it) => ({ ...it, provider: title })))
  return templates.map((template, index) => ({ ...template, pin: /** @type {Fingerprint} */ (fingerprints[index]) }))
}

/** Whether both name one template, in any version. @param {Fingerprint} a @param {Fingerprint} b */
export function isSameTemplate(a, b) {
  return a.providerId === b.providerId && a.templateId === b.templateId
}

/** The fingerprint proves that the template still says what was on the screen. @param {Offer} offer */
export function naming({ pin: { fingerprint, ...name } }) {
  return { ...name, expectedFingerprint: fingerprint }
}

export class Bench {
  /** @param {OpenPreset} preset @param {Offer[]} offers */
  constructor(preset, offers) {
    this.preset = preset
    this.offers = offers
    /** Applies one template operation to the draft. */
    this.edit = preset.revise
  }

  get entries() {
    const prompts = promptsOf(this.preset.draft.values).filter(({ identifier }) => identifier !== HOST_PROMPT)
    return prompts.map((prompt) => this.#entry(prompt))
  }

  /** The entries that have to do with templates. */
  get tied() {
    return this.entries.filter(({ state, prompt }) => state !== 'plain' || prompt.locked)
  }

  /** @param {string} identifier @param {boolean} locked */
  lock(identifier, locked) {
    const { draft } = this.preset
    Object.assign(draft.values.prompts[identifier] ?? {}, { locked })
    draft.replace(draft.values)
  }

  /** @param {Prompt} prompt @returns {Entry} */
  #entry(prompt) {
    const { identifier, marker, binding } = prompt
    const candidates = this.offers.filter(({ targetMarker }) => marker && targetMarker === identifier)
    const known = { prompt, candidates }
    if (binding && !binding.automatic) {
      const offer = this.offers.find(
        ({ pin, version }) => isSameTemplate(pin, binding) && version === binding.templateVersion,
      )
      if (!offer) return { ...known, binding, state: 'missing' }
      return { ...known, binding, offer, state: offer.pin.fingerprint === binding.fingerprint ? 'pinned' : 'changed' }
    }
    if (prompt.optedOut) return { ...known, state: 'opted-out' }
    const [offer, rival] = candidates
    if (!offer) return { ...known, state: 'plain' }
    if (rival) return { ...known, state: 'conflict' }
    return {
      ...known,
      offer,
      state: 'automatic',
      binding: binding && isSameTemplate(offer.pin, binding) ? binding : undefined,
    }
  }
}
