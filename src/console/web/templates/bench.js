// One preset beside the catalog: what each of its entries is tied to, and the edits that change that.

/** @import { Catalog, Fingerprint, Preset, PresetDocument, PresetPrompt, Template, TemplateBinding, Workbench } from '../types.js' */
import { enhance, path, v1 } from '../api.js'

const HOST_PROMPT = 'dsh-preset-enhance:dsh-system-prompt'

/** A template as the catalog lists it now. @typedef {Template & {provider: string, pin: Fingerprint}} Offer */

/**
 * @typedef {object} Entry
 * @property {PresetPrompt} prompt
 * @property {'plain' | 'pinned' | 'changed' | 'missing' | 'automatic' | 'conflict' | 'opted-out'} state
 * @property {boolean} isLocked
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
  /** @param {Workbench} workbench @param {string} id @param {Offer[]} offers @param {() => Promise<void>} reload */
  static async open(workbench, id, offers, reload) {
    const { preset } = await v1.get(path`/presets/${id}`)
    return new Bench(workbench, preset, offers, reload)
  }

  /** @param {Workbench} workbench @param {Preset} preset @param {Offer[]} offers @param {() => Promise<void>} reload */
  constructor(workbench, { id, prompts }, offers, reload) {
    this.workbench = workbench
    this.id = id
    this.offers = offers
    this.reload = reload
    /** @type {PresetDocument} */
    this.document = workbench.presets.find((preset) => preset.id === id)?.preset ?? {}
    this.entries = prompts.filter(({ identifier }) => identifier !== HOST_PROMPT).map((prompt) => this.#entry(prompt))
  }

  /** Applies one `template-select` operation, and saves. @param {object} selection */
  async edit(selection) {
    const { id, workbench } = this
    try {
      const edited = await enhance.post('', {
        action: 'template-select',
        preset: this.document,
        presetId: id,
        selection,
      })
      if (!edited.changed) return
      await enhance.post('', { action: 'save', revision: workbench.revision, id, preset: edited.preset })
      // Saving also makes the preset the default, which is not what was asked for.
      if (workbench.selectedPresetId !== id) await v1.post('/select', { id: workbench.selectedPresetId })
    } finally {
      await this.reload()
    }
  }

  /** @param {string} identifier @param {boolean} locked */
  lock(identifier, locked) {
    const { revision } = this.workbench
    return enhance
      .post('', { action: 's-preset-lock', revision, presetId: this.id, identifier, locked })
      .finally(this.reload)
  }

  /** @param {PresetPrompt} prompt @returns {Entry} */
  #entry(prompt) {
    const { identifier, marker } = prompt
    const extension = this.document.extensions?.['dsh-preset-enhance']
    const binding = extension?.templateBindings?.[identifier]
    const candidates = this.offers.filter(({ targetMarker }) => marker && targetMarker === identifier)
    const known = {
      prompt,
      candidates,
      isLocked: this.workbench.sPresetEditor.locks[this.id]?.includes(identifier) ?? false,
    }
    if (binding && !binding.automatic) {
      const offer = this.offers.find(
        ({ pin, version }) => isSameTemplate(pin, binding) && version === binding.templateVersion,
      )
      if (!offer) return { ...known, binding, state: 'missing' }
      return { ...known, binding, offer, state: offer.pin.fingerprint === binding.fingerprint ? 'pinned' : 'changed' }
    }
    if (extension?.autoTemplateDisabled?.includes(identifier)) return { ...known, state: 'opted-out' }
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
