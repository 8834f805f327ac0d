// Which steps are listed, and how deep: without plumbing, folded rows and what a search leaves out.

function matching(steps, search) {
  const words = search.toLowerCase();
  const kept = new Set();
  for (const step of steps) {
    if (!`${step.label} ${step.note} ${step.id}`.toLowerCase().includes(words)) continue;
    for (let each = step; each && !kept.has(each); each = each.parent) kept.add(each);
  }
  return kept;
}

/** `pinned` is listed even if it is plumbing. */
export function listRows(model, { plumbing, folded, search, pinned }) {
  const kept = search ? matching(model.steps, search) : null;
  const rows = [];
  const ancestors = [];
  for (const step of model.steps) {
    const isWanted = step.essential || plumbing || model.isAllPlumbing || step === pinned;
    if (!isWanted || (kept && !kept.has(step))) continue;
    while (ancestors.length && ancestors.at(-1).step.last < step.index) ancestors.pop();
    const parent = ancestors.at(-1);
    if (parent) parent.hasChildren = true;
    if (parent?.isFolded) continue;
    const row = { step, depth: ancestors.length, isFolded: !kept && folded.has(step.id) };
    rows.push(row);
    ancestors.push(row);
  }
  return rows;
}
