// Follows a link to another page without loading Streamlit again.

export function navigate(url) {
  history.pushState(null, "", url);
  dispatchEvent(new PopStateEvent("popstate"));
  document.querySelector('[data-testid="stMain"]')?.scrollTo(0, 0);
}

/** A click handler. Modified clicks are left to the browser, which opens a new tab. */
export function followLink(event, url = event.currentTarget.href) {
  if (event.metaKey || event.ctrlKey || event.shiftKey || event.button) return;
  event.preventDefault();
  navigate(url);
}
