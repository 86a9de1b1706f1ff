// On a phone, Back closes whatever covers the page before it leaves the page.
//
// All layers share one extra entry of the history. It stays when they close by other means, since going back is
// asynchronous and would undo whatever the player does next. Back then passes over it.

/** The topmost last. Each closes its layer, or refuses. @type {(() => void)[]} */
const layers = []
/** The address, while the extra entry is the current one. @type {string | undefined} */
let extraAt = history.state?.isExtra ? location.href : undefined

function addEntry() {
  if (!history.state?.isExtra) history.pushState({ isExtra: true }, '')
  extraAt = location.href
}

addEventListener('popstate', ({ state }) => {
  const wentBack = extraAt === location.href && !state?.isExtra
  extraAt = state?.isExtra ? location.href : undefined
  if (!wentBack) return
  const close = layers.at(-1)
  if (!close) return history.back()
  addEntry()
  close()
})

/** Gives the function to call once the layer has closed. @param {() => void} close */
export function closeOnBack(close) {
  if (!matchMedia('(pointer: coarse), (width < 52rem)').matches) return () => {}
  layers.push(close)
  addEntry()
  return () => {
    if (layers.includes(close)) layers.splice(layers.indexOf(close), 1)
  }
}
