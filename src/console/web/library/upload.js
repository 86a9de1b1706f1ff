// One file on its way in: its row in the report, and the question that the server may have about it.

/** @import { CharacterSummary, ImportedFile } from '../types.js' */
import { native, path } from '../api.js'
import { t } from '../i18n.js'
import { button, field, notice, select } from '../ui/controls.js'
import { messageOf } from '../ui/dialogs.js'
import { fill, h } from '../ui/dom.js'
import { cardChoices, origin } from './removal.js'
import { chatReport, reports } from './reports.js'

export class Upload {
  row = h('li')
  /** A whole chat names its own card, which may not be here. @type {'replace' | 'character' | 'whole' | undefined} */
  question
  isDone = false
  /** The card that it became. @type {string | undefined} */
  cardId
  /** @type {Partial<ImportedFile>} */
  #answer = {}
  /** The card that the user chose, which no later guess replaces. @type {string | undefined} */
  #chosen
  /** @type {HTMLSelectElement | undefined} */
  #picker
  #problem = h('div')
  #file
  #onAnswered

  /** @param {File} file @param {() => unknown} onAnswered */
  constructor(file, onAnswered) {
    this.#file = file
    this.#onAnswered = onAnswered
    fill(this.row, file.name, h('small', {}, t('Reading…')))
  }

  /** It is a chat, and its card is chosen. */
  get isReady() {
    return this.question === 'character' && Boolean(this.#picker?.value)
  }

  /** @param {string} choice More of the query. */
  async send(choice) {
    const file = this.#file
    await this.#attempt(async () => {
      if (choice === '&ask=true' && (await isWholeChat(file))) {
        this.question = 'whole'
        return
      }
      /** @type {ImportedFile} */
      const answer = await native.post(path`/library/import?filename=${file.name}` + choice, file)
      this.#answer = answer
      this.cardId = answer.character?.id
      if (answer.question) this.question = answer.question
      else this.#finish(reports(file, answer))
    })
  }

  async sendChat() {
    const [file, cardId] = [this.#file, this.#picker?.value ?? '']
    if (this.question !== 'whole') return this.send(path`&characterId=${cardId}`)
    await this.#attempt(async () => {
      const chat = await native.post(path`/chats/import?filename=${file.name}&characterId=${cardId}`, file)
      this.#finish(chatReport(file, chat))
    })
  }

  /** @param {CharacterSummary[]} cards @param {string[]} arrived The ids of those that were dropped with it. */
  ask(cards, arrived) {
    if (!this.question) return
    const [question, ...ways] = this.question === 'replace' ? this.#askToReplace() : this.#askForCard(cards, arrived)
    const skip = this.#way(
      t('Leave it out'),
      () => this.#finish([this.#title(), h('small', {}, t('Left out.'))]),
      'quiet',
    )
    fill(this.row, this.#title(), question, this.#problem, h('div.row', {}, ways, skip))
  }

  #askToReplace() {
    const { matches = [] } = this.#answer
    const cards = matches.map(({ character }) => ({
      id: character.id,
      name: `${character.name} (${origin(character)})`,
    }))
    const card = this.#pick(cards, cards[0]?.id)
    const label = matches[0]?.sameFile
      ? t('This file is already in the library.')
      : t('A card of this name is already in the library.')
    return [
      field(label, card),
      this.#way(t('Replace it, and keep its chats'), () => this.send(path`&replaceId=${card.value}`)),
      this.#way(t('Keep both'), () => this.send('')),
    ]
  }

  /** @param {CharacterSummary[]} cards @param {string[]} arrived */
  #askForCard(cards, arrived) {
    if (!cards.length) return [notice('neutral', t('Import the character of this chat first.'))]
    const isWhole = this.question === 'whole'
    const { speaker } = this.#answer
    const blank = { id: '', name: isWhole ? t('The character that the file names') : t('Choose a character') }
    const card = this.#pick(
      [blank, ...cardChoices(cards)],
      isWhole ? '' : likelyCard(cards, arrived, this.#file.name, speaker),
    )
    card.required = !isWhole
    const hint = speaker && t('In the file, {name} replies.', { name: speaker })
    const run = async () => {
      if (!card.reportValidity()) return
      await this.sendChat()
      await this.#onAnswered()
    }
    return [field(t('Who is this chat with?'), card, hint), button(t('Import the chat'), run, { look: 'primary' })]
  }

  /** @param {{id: string, name: string}[]} choices @param {string | undefined} guess */
  #pick(choices, guess) {
    this.#picker = select(choices, this.#chosen ?? guess, (id) => {
      this.#chosen = id
    })
    return this.#picker
  }

  /** @param {string} label @param {() => unknown} run @param {'quiet'} [look] */
  #way(label, run, look) {
    return button(label, () => Promise.resolve(run()).then(this.#onAnswered), { look })
  }

  /** A file with a question outlasts a refusal, to be given another answer. @param {() => Promise<void>} work */
  async #attempt(work) {
    try {
      await work()
    } catch (error) {
      const refusal = notice('bad', messageOf(error))
      if (this.question) fill(this.#problem, refusal)
      else this.#finish([this.#title(), refusal])
    }
  }

  /** @param {import('../ui/dom.js').Child} report */
  #finish(report) {
    this.question = undefined
    this.isDone = true
    fill(this.row, report)
  }

  #title() {
    return h('div.title', {}, this.#file.name)
  }
}

/** Browsers and people rename a download, so its first member counts as well as its name. @param {File} file */
async function isWholeChat(file) {
  return /\.tavernd\.json$/i.test(file.name) || /"format"\s*:\s*"tavernd-chat"/.test(await file.slice(0, 100).text())
}

/**
 * The card that replies in a chat, else the one that its file is named after, else the only one that came with it.
 * @param {CharacterSummary[]} cards @param {string[]} arrived @param {string} fileName @param {string} [speaker]
 */
function likelyCard(cards, arrived, fileName, speaker) {
  const came = cards.filter(({ id }) => arrived.includes(id))
  const all = [...came, ...cards]
  // The longest name wins, so that Anna's chat does not go to Ann.
  const named = all.filter(({ name }) => fileName.startsWith(name)).sort((a, b) => b.name.length - a.name.length)
  return (all.find(({ name }) => name === speaker) ?? named[0] ?? (came.length === 1 ? came[0] : undefined))?.id
}
