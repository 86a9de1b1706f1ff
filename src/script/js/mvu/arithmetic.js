// Sums such as `(3 + 4) * 2`. They are read and not run, since a model wrote them.

const TOKEN = /\s*(?:(?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?|[a-z][\w.]*|\*\*|\S)/gi
const FUNCTIONS = 'abs ceil cos exp floor log log10 log2 max min pow round sign sin sqrt tan trunc'.split(' ')
/** @type {Record<string, number>} */
const CONSTANTS = { pi: Math.PI, PI: Math.PI }
/** How tightly each binds, and what it does. @type {Record<string, [number, (left: number, right: number) => number]>} */
const OPERATORS = {
  '+': [1, (left, right) => left + right],
  '-': [1, (left, right) => left - right],
  '*': [2, (left, right) => left * right],
  '/': [2, (left, right) => left / right],
  '%': [2, (left, right) => left - right * Math.floor(left / right)],
  '^': [3, (left, right) => left ** right],
  '**': [3, (left, right) => left ** right],
}
const POWER = 3

/** Takes off the noise of binary fractions. @param {number} number */
export const rounded = (number) => Number(number.toPrecision(12))

/** NaN if it is no sum. @param {string} text */
export function calculate(text) {
  const tokens = (text.match(TOKEN) ?? []).map((token) => token.trim()).reverse()
  const accept = (/** @type {string} */ token) => tokens.at(-1) === token && tokens.pop()

  /** @returns {number} */
  function operand() {
    if (accept('-')) return -expression(POWER)
    if (accept('+')) return expression(POWER)
    if (tokens.at(-1) === '(') return bracketed().reduce(() => Number.NaN)
    const name = (tokens.pop() ?? '?').replace(/^math\./i, '')
    return FUNCTIONS.includes(name) ? Reflect.get(Math, name)(...bracketed()) : Number(CONSTANTS[name] ?? name)
  }

  function bracketed() {
    const values = accept('(') ? [expression(1)] : [Number.NaN]
    while (accept(',')) values.push(expression(1))
    return accept(')') ? values : [Number.NaN]
  }

  /** @param {number} least @returns {number} */
  function expression(least) {
    let left = operand()
    for (;;) {
      const token = tokens.at(-1) ?? ''
      const operator = Object.hasOwn(OPERATORS, token) && OPERATORS[token]
      if (!operator || operator[0] < least) return left
      tokens.pop()
      left = operator[1](left, expression(Math.min(operator[0] + 1, POWER)))
    }
  }

  const result = expression(1)
  return tokens.length === 0 && Number.isFinite(result) ? rounded(result) : Number.NaN
}
