// The editors' pages, by the first part of their address.

import { bookPage } from './book.js'
import { cardPage } from './card.js'
import { entryPage } from './entry.js'
import { personaPage } from './persona.js'
import { presetPage } from './preset.js'
import { scriptPage } from './script.js'

export const EDITORS = Object.entries({
  book: bookPage,
  card: cardPage,
  entry: entryPage,
  persona: personaPage,
  preset: presetPage,
  script: scriptPage,
})
