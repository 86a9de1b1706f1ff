// JavaScript expressions that use lodash, Zod and YAML as cards do. Each must come out in the sandbox as it does with the
// npm package.

const VALUES = [
  'undefined',
  'null',
  'true',
  '0',
  '-2.5',
  '150',
  'NaN',
  "''",
  "'12'",
  "'  Fog at dawn '",
  '[]',
  '[3, 1, 2, 1]',
  '({})',
  "({ a: 1, b: { c: [1, { d: null }] }, 'x y': 0, 灯: '亮' })",
]
const CREW = "[{ n: 'Bo', age: 30, on: true }, { n: 'Ada', age: 41 }, { n: 'Cy', age: 30, on: false, boat: { m: 4 } }]"
const STORE = "({ oil: { litres: 12, grade: 'fine' }, wicks: [3, 5], 'a.b': 1, 'top shelf': null, empty: {} })"
const PATHS = [
  "'oil.litres'",
  "'oil.price'",
  "'wicks[1]'",
  "'wicks.0'",
  "'a.b'",
  `'["top shelf"]'`,
  "'top shelf.x'",
  "['oil', 'grade']",
  "'new[0].deep'",
  "''",
]
const ITERATEES = ["'age'", "'on'", "'boat.m'", '{ age: 30 }', "['on', false]", '(it) => it.n.length']

/** Every name with every list of arguments. @param {string} names @param {string[]} lists */
const calls = (names, lists) => names.split(/\s+/).flatMap((name) => lists.map((list) => `_.${name}(${list})`))

export const LODASH = [
  ...calls(
    `isArray isBoolean isDate isEmpty isFinite isFunction isInteger isNaN isNil isNull isNumber isObject isObjectLike
    isPlainObject isString isUndefined size keys values entries toPairs clone cloneDeep castArray identity toNumber
    toInteger toString trim trimStart trimEnd toLower toUpper capitalize upperFirst round floor ceil compact first head
    last tail flatten uniq map filter some every`,
    VALUES,
  ),
  ...calls(
    'get has pick omit',
    PATHS.map((path) => `${STORE}, ${path}`),
  ),
  ...PATHS.flatMap((path) => [
    `_.get(${STORE}, ${path}, 'none')`,
    `_.set(${STORE}, ${path}, 7)`,
    `_.update(${STORE}, ${path}, (old) => [old])`,
    `_.tap(${STORE}, (it) => _.unset(it, ${path}))`,
    `_.toPath(${path}.toString())`,
  ]),
  ...calls('pick omit', [`${STORE}, 'oil.litres', 'wicks', 'absent'`, `${STORE}, ['oil.grade', 'empty']`, "null, 'a'"]),
  ...calls(
    `map filter reject find findLast findIndex findLastIndex remove some every groupBy countBy keyBy partition sortBy uniqBy flatMap maxBy
    minBy`,
    ITERATEES.map((by) => `${CREW}, ${by}`),
  ),
  ...calls('sumBy meanBy', [`${CREW}, 'age'`, `${CREW}, 'boat.m'`, `${CREW}, 'none'`, "[], 'age'"]),
  ...calls('map filter find findKey mapValues mapKeys pickBy omitBy some', [
    `${STORE}, _.isPlainObject`,
    `${STORE}, (value, key) => key.length > 3 && key.toUpperCase()`,
    "undefined, 'a'",
  ]),
  ...calls('sum mean max min', ['[]', '[3, 1, 2]', '[1, undefined, 4]', 'undefined']),
  ...calls('take takeRight drop dropRight nth chunk slice', [
    '[1, 2, 3, 4, 5]',
    '[1, 2, 3], 2',
    '[1, 2, 3], 0',
    '[1], 5',
  ]),
  ...calls('union difference intersection concat zip zipObject', ['[1, 2, 2], [2, 3]', '[], [1]']),
  ...calls('includes indexOf without pull toArray', ['[1, 2, 1], 1', '[1], 3']),
  ...calls('includes', ["'lighthouse', 'house'", '{ a: 1 }, 1']),
  ...calls('clamp inRange', [
    '5, 0, 10',
    '-1, 0, 10',
    '11, 0, 10',
    "'7', 0, 5",
    'NaN, 0, 5',
    '7, 5',
    'undefined, 0, 5',
  ]),
  ...calls('round floor ceil', ['4.006, 2', '1.005, 2', '4060, -2', '-0.55, 1']),
  ...calls('range', ['4', '-3', '1, 5', '0, 20, 5', '5, 1', '0']),
  ...calls('trim trimStart trimEnd', ["'-_x-y_-', '_-'", "'\u3000灯 '"]),
  ...calls('padStart padEnd', ["7, 3, '0'", "'abc', 2"]),
  ...calls('split startsWith endsWith', ["'a,b,', ','", "'灯塔', '灯'"]),
  ...calls('merge defaults defaultsDeep assign isEqual isMatch', [
    '{ a: [1, 2], b: { c: 1 } }, { a: [3], b: { d: 2 }, e: undefined }',
    '{ a: null, b: 1 }, { a: { x: 1 }, b: { y: [2] } }',
    '{ a: [1, { b: 2 }] }, { a: [1, { b: 2 }] }',
    '{ a: 1, b: 2 }, { b: 2 }',
  ]),
  ...calls('defaultTo', ['0, 1', 'null, 1', 'NaN, 1']),
  `_.orderBy(${CREW}, ['age', 'n'], ['asc', 'desc'])`,
  `_.orderBy(${CREW}, 'age', 'desc')`,
  `_.sortBy(${CREW}, ['age', 'n'])`,
  '_.sortBy([3, undefined, null, 1])',
  `_.reduce(${STORE}, (all, value, key) => all + key, '')`,
  '_.reduce([1, 2, 3], (sum, it) => sum + it)',
  '_.mergeWith({ a: [1] }, { a: [2] }, (old, given) => (_.isArray(old) ? old.concat(given) : undefined))',
  "_.fromPairs([['a', 1], ['b', 2]])",
  "_.invert({ a: 1, b: 'x' })",
  '_.flattenDeep([1, [2, [3, [4]]]])',
  '_.uniqWith([{ a: 1 }, { a: 1 }, { a: 2 }], _.isEqual)',
  '_.times(3, (at) => at * 2)',
  "_.repeat('ab', 2) + _.replace('a-b', '-', '+') + _.escapeRegExp('a.b*') + _.join([1, 2], '~')",
  "[' a ', 'b '].map(_.trim)",
  "_.map([[], {}, 'x', 5], _.isEmpty)",
  '_.sortBy(_.shuffle([1, 2, 3])).concat(_.sampleSize([4, 4, 4], 2), _.sample([5]), _.random(6, 6), _.random(3) <= 3)',
  `((seen) => [_.forOwn(${STORE}, (value, key) => seen.push(key) < 2), _.forEach([7, 8], (it, at) => seen.push(at)), seen])([])`,
  `((copy, source) => [_.set(copy(source), 'oil.litres', 0), source])(_.cloneDeep, ${STORE})`,
  `_.chain(${CREW}).filter({ age: 30 }).map('n').sort().first().value()`,
  `_.chain(${STORE}).pickBy(_.isObject).mapKeys((it, key) => key + '!').keys().size().value()`,
  `_(${STORE}).entries().takeRight(2).fromPairs().value()`,
  `_(${CREW}).map('age').uniq().sum()`,
  `_(${CREW}).sortBy('n').map('n').join('+')`,
  '_([1, 2]).thru((it) => it.length).value()',
]

const SCHEMAS = [
  'z.string()',
  'z.string().min(2).max(5)',
  'z.string().trim().nonempty().toUpperCase()',
  'z.string().regex(/^\\d+$/)',
  "z.string().describe('mood').prefault('calm')",
  'z.number()',
  'z.number().int().min(0).max(100)',
  'z.number().positive().multipleOf(0.5)',
  'z.int().nonnegative().lt(150)',
  'z.boolean().default(false)',
  'z.coerce.number()',
  'z.coerce.string().prefault(4)',
  'z.coerce.boolean().optional()',
  'z.coerce.number().transform((it) => _.clamp(it, 0, 100)).prefault(150)',
  'z.coerce.number().transform((it) => _.clamp(it, 0, 100)).default(150)',
  'z.coerce.number().prefault(150).transform((it) => it + 1)',
  'z.coerce.number().min(0).catch(7)',
  "z.enum(['12', 'lit']).prefault('lit')",
  "z.enum({ A: '12', B: '' }).nullable()",
  "z.enum(['12', '']).exclude([''])",
  'z.literal(0).or(z.literal([true, null]))',
  "z.union([z.number(), z.string().prefault('none')])",
  "z.string().default('x').optional()",
  'z.number().nullish().transform((it) => it ?? 4)',
  'z.string().pipe(z.coerce.number().max(20))',
  'z.preprocess((it) => it ?? 1, z.number())',
  'z.number().refine((it) => it > 0)',
  "z.string().transform((it, context) => (it ? it.length : context.addIssue({ code: 'custom', message: 'no' })))",
  "z.number().superRefine((it, context) => void (it < 0 && context.addIssue({ code: 'custom', message: 'no' })))",
  'z.array(z.coerce.string()).max(4).prefault([])',
  'z.number().array().nonempty()',
  'z.tuple([z.number(), z.number().optional()], z.number())',
  'z.object({})',
  'z.object({ b: z.any().optional(), a: z.number().prefault(2), e: z.string().prefault("") }).prefault({})',
  'z.object({ a: z.number().prefault(2) }).default({})',
  'z.object({ a: z.number() }).strict()',
  'z.looseObject({ 灯: z.string().optional() })',
  'z.object({ a: z.number() }).catchall(z.unknown()).extend({ z: z.null().default(null) })',
  'z.object({ a: z.number(), q: z.string() }).partial()',
  'z.object({ a: z.number(), q: z.string() }).pick({ a: true }).merge(z.object({ r: z.int().prefault(1) }))',
  'z.object({ a: z.number(), q: z.string() }).omit({ q: true }).transform((it) => ({ ...it, twice: it.a * 2 }))',
  'z.object({ a: z.number().optional(), q: z.string().optional() }).required({ a: true })',
  'z.object({ a: z.number() }).refine((it) => it.a > 1).safeExtend({ r: z.int().prefault(1) })',
  'z.nullish(z.number().step(5))',
  "z.nativeEnum({ A: '12', B: '' }).optional().nonoptional()",
  'z.record(z.string(), z.any())',
  "z.record(z.string().describe('name'), z.coerce.string()).prefault({})",
  "z.record(z.enum(['a', 'q']), z.number().prefault(5))",
  "z.partialRecord(z.enum(['a', 'q']), z.number())",
  'z.record(z.number(), z.string())',
  'z.object({ a: z.number().prefault(1) }).and(z.record(z.string(), z.any()))',
  "z.discriminatedUnion('a', [z.object({ a: z.literal(1) }), z.object({ a: z.literal(2), q: z.string() })])",
  'z.lazy(() => z.number().optional())',
  "z.templateLiteral([z.number(), z.enum(['2', '%'])])",
]

/** Alone, and as a member that is there or is not. */
export const ZOD = SCHEMAS.flatMap((schema) => {
  const inputs = `[${VALUES}, { a: 1 }, { 3: 'x' }]`
  const outcome = '(({ success, data }) => ({ success, data }))'
  return [
    `${inputs}.map((it) => ${outcome}(${schema}.safeParse(it)))`,
    `[{}, ...${inputs}.map((k) => ({ k }))].map((it) => ${outcome}(z.object({ k: ${schema} }).safeParse(it)))`,
  ]
})

const SENTENCE = 'The keeper climbs a hundred and twelve steps, trims the wick, and writes the weather in her book.'
const TEXTS = [
  ...['', ' ', 'plain', 'two words', ' lead', 'trail ', 'a: b', 'a:b', 'end:', 'a #b', 'a#b', '-', '- x', '-x', '? y'],
  ...['#', '*', '&a', '!', '[x]', '{', 'x]', '@me', '`', '%', '50%', '---', '|', '>', "'", '"', 'say "hi"', `"it's"`],
  ...[
    'null',
    '~',
    'True',
    'yes',
    '007',
    '1e3',
    '.5',
    '1.2.3',
    '0x1f',
    '+1',
    '-.inf',
    '12:30',
    '2031-05-01',
    '灯塔',
    '时间: 夜',
  ],
  ...['a\nb', 'a\nb\n', 'a\n\nb\n\n', '\na', ' a\nb', 'a\n b', 'tab\there', 'a\r\nb', 'back\\slash'],
  ...[
    SENTENCE,
    `${SENTENCE} ${SENTENCE}`,
    `Note: ${SENTENCE}`,
    `"${SENTENCE}"`,
    '灯'.repeat(120),
    `#${'灯'.repeat(200)}`,
  ],
]

export const YAML_CALLS = [
  ...[...VALUES.filter((value) => value !== 'NaN'), CREW, STORE, '[[1, [2]], [], [{}], 1e21, 1.5e-7]'].map(
    (value) => `YAML.stringify(${value})`,
  ),
  ...TEXTS.map((text) => JSON.stringify(text)).flatMap((text) => [
    `YAML.stringify({ key: ${text}, deep: { list: [${text}, { a_longer_name: ${text} }] } })`,
    `YAML.parse(YAML.stringify({ key: ${text} }))`,
  ]),
  ...TEXTS.filter((text) => text.length < 20 && !text.includes('\n')).map(
    (text) => `YAML.stringify({ ${JSON.stringify(text)}: 1 })`,
  ),
  ...[
    'a: 007\nb: 1_000\nc: yes\nd: 2031-05-01\ne: 12:30\nf: 0x1f\ng: 1.0\nh: ~\ni:\nj: -1e3\nk: +5',
    '1: x\ntrue: y\n灯: 亮 # note\n$meta: { extensible: true }',
    "a: |\n  one\n  two\nb: >-\n  one\n  two\nc: 'it''s'\nd: \"x\\ny\"",
    'a:\n- 1\n- [2, {b: c}]\nbase: &b { x: 1 }\ncopy: *b',
    'a: 1\r\nb:\r\n  c: 2\r\n',
    '---\nn: N\noff: off\nempty: ""\nnil: "null"',
    'plain text',
    '',
  ].map((text) => `YAML.parse(${JSON.stringify(text)})`),
]
