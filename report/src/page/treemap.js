// Divides a rectangle among items sorted by falling weight, in rows that keep the parts nearly square.
function squarify(items, x, y, width, height, place) {
  let left = items.reduce((sum, item) => sum + item.weight, 0);
  for (let start = 0; start < items.length && width > 0 && height > 0; ) {
    const side = Math.min(width, height), scale = width * height / left;
    let end = start, sum = 0, best = Infinity;
    for (; end < items.length; end++) {
      const square = ((sum + items[end].weight) * scale / side) ** 2;
      const ratio = Math.max(items[start].weight * scale / square, square / (items[end].weight * scale));
      if (ratio > best) break;
      best = ratio;
      sum += items[end].weight;
    }
    const depth = sum * scale / side, isColumn = width >= height;
    for (let offset = 0; start < end; start++) {
      const length = side * items[start].weight / sum;
      if (isColumn) place(items[start], x, y + offset, depth, length);
      else place(items[start], x + offset, y, length, depth);
      offset += length;
    }
    if (isColumn) { x += depth; width -= depth; } else { y += depth; height -= depth; }
    left -= sum;
  }
}
