for (const input of document.querySelectorAll(".searchable input")) {
  input.addEventListener("input", () => {
    const wanted = input.value.toLowerCase();
    for (const item of input.closest(".searchable").querySelectorAll(".item")) {
      item.hidden = !item.textContent.toLowerCase().includes(wanted);
    }
  });
}

function compareCells(a, b) {
  const [x, y] = [a, b].map((text) => parseFloat(text.replaceAll(",", "")));
  return x - y || a.localeCompare(b, "en", { numeric: true });
}

for (const heading of document.querySelectorAll("th")) {
  heading.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const text = (row) => row.cells[heading.cellIndex].textContent;
    const rows = [...body.rows];
    // Empty cells stay last in both directions.
    rows.sort((a, b) => !text(a) - !text(b) || sign * compareCells(text(a), text(b)));
    body.append(...rows);
  });
}
