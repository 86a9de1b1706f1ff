// JSON as people and models write it: JSON5, and with commas, quotes or closing brackets left out.

const BLANK = /(?:\s+|\/\/.*|\/\*[\s\S]*?(?:\*\/|$))*/y
const NUMBER = /^[+-]?(?:0x[\da-f]+|Infinity|(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)$/i
/** @type {Record<string, string>} */
const CLOSERS = { '"': '"', "'": "'", '`': '`', '“': '”', '‘': '’' }
/** @type {Record<string, string>} */
const ESCAPES = { n: '\n', t: '\t', r: '\r', b: '\b', f: '\f', v: '\v', 0: '\0', '\n': '' }
/** @type {Map<string, unknown>} */
const WORDS = new Map(
  Object.entries({ true: true, false: false, null: null, undefined: null, True: true, False: false, None: null }),
)

/** @param {string} text @returns {any} */
export function parseLeniently(text) {
  try {
    return JSON.parse(text)
  } catch {
    return new Reader(text).value()
  }
}

/** Resolves the escapes of a JavaScript string. @param {string} inside */
export function unescaped(inside) {
  return inside.replace(/\\(?:u([\da-f]{4})|x([\da-f]{2})|([\s\S]))/gi, (_, unit, byte, other) =>
    other ? (ESCAPES[other] ?? other) : String.fromCharCode(Number.parseInt(unit ?? byte, 16)),
  )
}

class Reader {
  #at = 0
  #text

  /** @param {string} text */
  constructor(text) {
    this.#text = text
  }

  /** @param {RegExp} sticky */
  #take(sticky) {
    sticky.lastIndex = this.#at
    const found = sticky.exec(this.#text)?.[0] ?? ''
    this.#at += found.length
    return found
  }

  /** The next character that counts, or nothing at the end. */
  #peek() {
    this.#take(BLANK)
    return this.#text.charAt(this.#at)
  }

  /** @returns {unknown} */
  value() {
    const first = this.#peek()
    if (first === '[') return this.#items(() => this.value())
    if (first === '{') return Object.fromEntries(this.#items(() => this.#member()))
    if (first in CLOSERS) return this.#string()
    const word = this.#take(/(?:[^,\]}\n/]|:\/\/|\/(?![/*]))*/y).trim()
    if (NUMBER.test(word)) return word.startsWith('-') ? -Number(word.slice(1)) : Number(word.replace('+', ''))
    return WORDS.has(word) || !word ? (WORDS.get(word) ?? null) : word
  }

  /** Reads from an opening bracket to any closing one. @template T @param {() => T} item */
  #items(item) {
    const items = []
    this.#at++
    for (let next = this.#peek(); next && !']}'.includes(next); next = this.#peek()) {
      if (next === ',') this.#at++
      else items.push(item())
    }
    this.#at++
    return items
  }

  /** @returns {[string, unknown]} */
  #member() {
    const name = this.#peek() in CLOSERS ? this.#string() : this.#take(/[^:：,\]}\n]*/y).trim()
    if (!this.#peek() || !this.#take(/[:：]/y))
      throw new SyntaxError(`a colon is missing after ${JSON.stringify(name)}`)
    return [name, this.value()]
  }

  /** A quote ends it only where something that can follow a string does, since models forget to escape those within. */
  #string() {
    const closer = CLOSERS[this.#text.charAt(this.#at++)]
    const inside = this.#take(
      new RegExp(
        `(?:[^\\\\${closer}]+|\\\\[\\s\\S]|${closer}(?![ \\t]*(?:[,:：\\]}\\r\\n]|/[/*]|$)|[ \\t]+["']))*`,
        'y',
      ),
    )
    this.#at++
    return unescaped(inside)
  }
}
