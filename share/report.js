// Overlays each molecule's conformers, heavy atoms only. Drag to turn; point at a score to pick one out.
const COLOURS = { 6: "#39424e", 7: "#2456e0", 8: "#e0301e", 9: "#2ca02c", 15: "#e07b00", 16: "#c9a400", 17: "#2ca02c" };
const numbers = (text) => (text.match(/\S+/g) || []).map(Number);
const dot = (a, b) => a.reduce((sum, value, i) => sum + value * b[i], 0);
const cross = (a, b) => [0, 1, 2].map((i) => a[(i + 1) % 3] * b[(i + 2) % 3] - a[(i + 2) % 3] * b[(i + 1) % 3]);
const unit = (v) => v.map((value) => value / (Math.hypot(...v) || 1));

function centred(points) {
  const mean = [0, 1, 2].map((k) => points.reduce((sum, p) => sum + p[k], 0) / points.length);
  return points.map((p) => p.map((value, k) => value - mean[k]));
}

function covariance(a, b) {
  return [0, 1, 2].map((i) => [0, 1, 2].map((j) => a.reduce((sum, p, n) => sum + p[i] * b[n][j], 0)));
}

// The eigenvector of a symmetric matrix with the largest eigenvalue, by power iteration.
function leading(matrix) {
  const shift = Math.hypot(...matrix.flat());
  let v = [0.8, 0.5, 0.3, 0.1].slice(0, matrix.length);
  for (let step = 0; step < 300 && shift > 0; step++) v = unit(matrix.map((row, i) => dot(row, v) + shift * v[i]));
  return unit(v);
}

// Horn's quaternion method.
function superposed(points, target) {
  const [[xx, xy, xz], [yx, yy, yz], [zx, zy, zz]] = covariance(points, target);
  const [w, ...axis] = leading([
    [xx + yy + zz, yz - zy, zx - xz, xy - yx],
    [yz - zy, xx - yy - zz, xy + yx, zx + xz],
    [zx - xz, xy + yx, yy - xx - zz, yz + zy],
    [xy - yx, zx + xz, yz + zy, zz - xx - yy],
  ]);
  return points.map((p) => {
    const once = cross(axis, p), twice = cross(axis, once);
    return p.map((value, k) => value + 2 * (w * once[k] + twice[k]));
  });
}

function facingViewer(points) {
  const x = leading(covariance(points, points));
  const rest = points.map((p) => p.map((value, k) => value - dot(p, x) * x[k]));
  const z = unit(cross(x, leading(covariance(rest, rest)))), y = cross(z, x);
  return points.map((p) => [dot(p, x), dot(p, y), dot(p, z)]);
}

function readEnsemble({ elements, bonds, positions }) {
  const kinds = numbers(elements), pairs = numbers(bonds), values = numbers(positions);
  const heavy = [...kinds.keys()].filter((i) => kinds[i] !== 1), links = [], conformers = [];
  for (let b = 0; b < pairs.length; b += 2) links.push([heavy.indexOf(pairs[b]), heavy.indexOf(pairs[b + 1])]);
  for (let at = 0; at < values.length; at += 3 * heavy.length) {
    const points = centred(heavy.map((_, i) => values.slice(at + 3 * i, at + 3 * i + 3)));
    conformers.push(at ? superposed(points, conformers[0]) : facingViewer(points));
  }
  return { conformers, links: links.filter((link) => !link.includes(-1)), colours: heavy.map((i) => COLOURS[kinds[i]] || "#9440c0") };
}

function show(canvas) {
  const { conformers, links, colours } = readEnsemble(canvas.dataset);
  const reach = (k) => conformers.flat().reduce((most, p) => Math.max(most, Math.abs(p[k])), 200);
  const items = [...canvas.nextElementSibling.children], pen = canvas.getContext("2d");
  canvas.width = canvas.clientWidth * 2;
  canvas.height = canvas.clientHeight * 2;
  const scale = 0.47 * Math.min(canvas.width / reach(0), canvas.height / reach(1));
  let chosen = 0, yaw = 0, pitch = 0;

  function trace(points, width, opacity) {
    const flat = points.map(([x, y, z]) => {
      const depth = z * Math.cos(yaw) - x * Math.sin(yaw);
      return [canvas.width / 2 + scale * (x * Math.cos(yaw) + z * Math.sin(yaw)), canvas.height / 2 - scale * (y * Math.cos(pitch) - depth * Math.sin(pitch))];
    });
    Object.assign(pen, { lineWidth: width, globalAlpha: opacity, lineCap: "round" });
    for (const [a, b] of [...flat.keys()].map((i) => [i, i]).concat(links, links.map(([i, j]) => [j, i]))) {
      pen.strokeStyle = colours[a];
      pen.beginPath();
      pen.moveTo(...flat[a]);
      pen.lineTo((flat[a][0] + flat[b][0]) / 2, (flat[a][1] + flat[b][1]) / 2);
      pen.stroke();
    }
  }

  function draw() {
    pen.clearRect(0, 0, canvas.width, canvas.height);
    conformers.forEach((points) => trace(points, 2, 0.25));
    trace(conformers[chosen] || [], 8, 1);
    items.forEach((item, i) => item.classList.toggle("chosen", i === chosen));
  }

  items.forEach((item, i) => (item.onpointerenter = () => { chosen = i; draw(); }));
  canvas.onpointermove = (event) => {
    if (!event.buttons) return;
    yaw += event.movementX / 100;
    pitch += event.movementY / 100;
    draw();
  };
  draw();
}

// A long page works on a molecule only when it comes into view.
const watcher = new IntersectionObserver((entries) => {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    watcher.unobserve(target);
    show(target);
  }
});
document.querySelectorAll("canvas").forEach((canvas) => watcher.observe(canvas));
