// What an editor holds between reading and saving.
//
// Until it is saved it is also kept in this browser, so leaving the page loses nothing. A save names the revision that
// was read. If that is stale, the two edits are merged, and where both changed the same field the writer chooses.

import { ApiError } from '../api.js'
import { announce } from '../changes.js'
import { parseExact } from '../json.js'
import { coalesced } from '../tasks.js'
import { keptDraft } from './kept.js'
import { isSame, merge } from './merge.js'

/** @template T @typedef {{revision: string, values: T}} Stored */

/**
 * @template T
 * @typedef {object} Source
 * @property {string} key Tells it from every other thing that can be edited.
 * @property {() => Promise<Stored<T>>} read
 * @property {(revision: string, changes: Partial<T>, values: T) => Promise<string>} write Gives the new revision.
 */

/** @template T @param {T} values @returns {T} */
const copy = (values) => parseExact(JSON.stringify(values))

/**
 * Dispatches `change` whenever its state does, and `replace` when `values` is another object, to be drawn anew.
 * @template {object} T
 */
export class Draft extends EventTarget {
  /** Someone else's version, while it clashes. @type {Stored<T> | undefined} */
  conflict
  /** It holds changes from an earlier visit. */
  isRestored = false
  /** False while the browser has no room to keep it. */
  isKept = true
  #source
  #base
  #kept

  /** @template {object} T @param {Source<T>} source @param {Stored<T>} stored What `read` has just given. */
  static open(source, stored) {
    const draft = new Draft(source, stored)
    const kept = draft.#kept.read()
    if (kept) {
      const { base, values } = parseExact(kept)
      draft.#base = base
      draft.values = values
      if (base.revision !== stored.revision) draft.#takeIn(stored)
      draft.isRestored = draft.isDirty
      draft.touch()
    }
    return draft
  }

  /** @param {Source<T>} source @param {Stored<T>} stored */
  constructor(source, stored) {
    super()
    this.#source = source
    this.#base = stored
    this.#kept = keptDraft(source.key)
    /** Controls write straight into it, and then `touch` is called. */
    this.values = copy(stored.values)
  }

  get isDirty() {
    return !isSame(this.values, this.#base.values)
  }

  get endsWithTab() {
    return this.#kept.isOnlyHere()
  }

  get saved() {
    return this.#base
  }

  touch() {
    try {
      this.#kept.write(this.isDirty ? JSON.stringify({ base: this.#base, values: this.values }) : null)
      this.isKept = true
    } catch {
      this.isKept = false
    }
    this.dispatchEvent(new Event('change'))
  }

  /** @param {T} values */
  replace(values) {
    this.values = copy(values)
    this.dispatchEvent(new Event('replace'))
    this.touch()
  }

  /** Whatever is typed meanwhile stays, as the next change. */
  save = coalesced(async () => {
    while (this.isDirty && !this.conflict) {
      const [values, before] = [copy(this.values), new Map(Object.entries(this.#base.values))]
      const changes = Object.entries(values).filter(([key, value]) => !isSame(value, before.get(key)))
      try {
        const changed = /** @type {Partial<T>} */ (Object.fromEntries(changes))
        this.#base = { revision: await this.#source.write(this.#base.revision, changed, values), values }
      } catch (error) {
        if (!(error instanceof ApiError && error.code === 'REVISION_STALE')) throw error
        this.#takeIn(await this.#source.read())
        continue
      }
      this.isRestored = false
      announce('library')
      break
    }
    this.touch()
  })

  /** Ends a conflict. The fields that do not clash keep both sides' changes. @param {'mine' | 'theirs'} side */
  settle(side) {
    if (!this.conflict) return
    const theirs = this.conflict
    this.#adopt(
      theirs,
      merge(this.#base.values, this.values, theirs.values, (mine, other) => (side === 'mine' ? mine : other)),
    )
  }

  async discard() {
    const stored = await this.#source.read()
    this.isRestored = false
    this.#adopt(stored, stored.values)
  }

  /** For when the thing itself is deleted. */
  forget() {
    this.#kept.forget()
  }

  /** What another version says where it clashes with the draft as it is now, and else their merge. @param {Stored<T>} theirs */
  compare(theirs) {
    /** @type {unknown[]} */
    const said = []
    const values = merge(this.#base.values, this.values, theirs.values, (_, other) => said.push(other))
    return { said, values }
  }

  /** @param {Stored<T>} theirs */
  #takeIn(theirs) {
    const { said, values } = this.compare(theirs)
    if (said.length) this.conflict = theirs
    else this.#adopt(theirs, values)
  }

  /** @param {Stored<T>} base @param {T} values */
  #adopt(base, values) {
    this.#base = base
    this.conflict = undefined
    this.replace(values)
  }
}
