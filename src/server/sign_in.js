// Shown in place of another page, the form signs in where it stands, so that the link is not lost.
const form = document.querySelector('form')
const notice = form.querySelector('[role=alert]')
form.onsubmit = async (event) => {
  if (location.pathname === new URL(form.action).pathname) return
  event.preventDefault()
  const body = new URLSearchParams(new FormData(form))
  const answer = await fetch(form.action, { method: 'POST', body, redirect: 'manual' }).catch(() => undefined)
  if (answer?.type === 'opaqueredirect') location.reload()
  else if (answer?.status === 401) notice.textContent = notice.dataset.wrong
  else form.submit()
}
