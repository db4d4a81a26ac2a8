// Draws `report`, which is the type charts of report.go. Names reach the page only through ECharts and textContent.

// Colours that people with the common kinds of colour blindness can tell apart.
const queueColours = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#d9cb2b", "#8a8f98"];
const policyColours = ["#9aa5b4", "#3b2f8f", "#b0567a", "#2a9d8f", "#c9a227"];
const ink = "#1c2430";

const number = (n) => n.toLocaleString("en", { maximumFractionDigits: n < 0.1 ? 2 : 1 });
const units = [[86400, "days"], [3600, "hours"], [60, "minutes"], [1, "seconds"]];
const unitFor = (seconds) => units.find(([size]) => seconds >= 3 * size) ?? units.at(-1);

function draw(id, option) {
  const element = document.getElementById(id);
  const chart = echarts.getInstanceByDom(element) ?? echarts.init(element, null, { renderer: "svg" });
  chart.setOption({ animation: false, useUTC: true, textStyle: { fontFamily: "system-ui, sans-serif" }, ...option }, { notMerge: true });
  return chart;
}

const queueNames = [...new Set(report.queues.flat().map((queue) => queue.name))];
const intervals = report.queues[0][0].used.length;
const [timeUnit, timeUnitName] = unitFor(intervals * report.interval);
const timeOf = (i) => (report.start === null ? (i * report.interval) / timeUnit : report.start + i * report.interval * 1000);
const timeAxis = {
  min: timeOf(0), max: timeOf(intervals), splitLine: { show: false },
  ...(report.start === null
    ? { type: "value", axisLabel: { hideOverlap: true, showMaxLabel: false, formatter: (t) => `${number(t)} ${timeUnitName}` } }
    : { type: "time", axisLabel: { hideOverlap: true, formatter: { year: "{yyyy}", month: "{MMM} {d}", day: "{MMM} {d}" } } }),
};

// roundUp leaves room above the highest value, and returns a top and a step for the axis.
function roundUp(highest) {
  const top = Math.max(highest * 1.08, 1);
  const rough = top / 6;
  const power = 10 ** Math.floor(Math.log10(rough));
  const interval = Math.max(1, power * [1, 2, 5, 10].find((multiple) => multiple * power >= rough));
  return { interval, max: interval * Math.ceil(top / interval) };
}

// drawTimelines shows one ClusterQueue, or all. The policies share their scales, so that they can be compared by eye.
function drawTimelines(chosen) {
  const shown = report.queues.map((queues) => queues.filter((queue) => !chosen || queue.name === chosen));
  const quotas = shown.map((queues, p) => (chosen ? (queues[0]?.quota ?? 0) : report.policies[p].overall.quota));
  for (const key of ["used", "waiting"]) {
    const totals = shown.flatMap((queues) => Array.from({ length: intervals }, (_, i) => queues.reduce((sum, queue) => sum + queue[key][i], 0)));
    const scale = roundUp(Math.max(...totals, ...(key === "used" ? quotas : [])));
    shown.forEach((queues, p) => {
      const series = queues.map((queue) => ({
        name: queue.name, type: "line", step: "end", stack: "queues", symbol: "none", lineStyle: { width: 0 }, areaStyle: { opacity: 0.9 },
        color: queueColours[queueNames.indexOf(queue.name) % queueColours.length],
        data: [...queue[key], queue[key].at(-1)].map((value, i) => [timeOf(i), value]),
      }));
      const legend = { show: key === "used" && queueNames.length > 1, type: "scroll", top: 0, right: 0, left: 64, icon: "roundRect", itemWidth: 14, data: queues.map((queue) => queue.name) };
      if (key === "used") {
        series.push({
          type: "line", data: [],
          markLine: {
            silent: true, symbol: "none", lineStyle: { color: ink, width: 1.5 }, data: [{ yAxis: quotas[p] }],
            label: { position: "insideEndTop", color: ink, backgroundColor: "#fff", formatter: `quota: ${number(quotas[p])}` },
          },
        });
      }
      draw(`${key}-${p}`, {
        legend, series, xAxis: timeAxis,
        yAxis: { ...scale, name: key === "used" ? report.unit : "", nameTextStyle: { align: "right", padding: [0, 8, 0, 0] } },
        grid: { left: 56, right: 12, top: key === "used" ? 36 : 10, bottom: key === "used" ? 28 : 52, outerBoundsMode: "none" },
        tooltip: { trigger: "axis", confine: true, valueFormatter: number },
        dataZoom: [{ type: "slider", show: key === "waiting", filterMode: "none", height: 14, bottom: 8, showDataShadow: false, showDetail: false, brushSelect: false }],
      }).group = "time";
    });
  }
  echarts.connect("time");
}

function drawWaits(statistic) {
  const sizes = [...new Set(report.policies.flatMap((policy) => policy.sizes.map((size) => size.name)))];
  const waits = report.policies.map((policy) => sizes.map((name) => policy.sizes.find((size) => size.name === name)?.waitSeconds?.[statistic]));
  const [unit, unitName] = unitFor(Math.max(0, ...waits.flat().filter(Boolean)));
  draw(`wait-${statistic}`, {
    color: policyColours,
    legend: { show: report.policies.length > 1, type: "scroll", top: 0, right: 0, left: 64, itemWidth: 14 },
    grid: { left: 56, right: 12, top: 40, bottom: 28 },
    tooltip: { trigger: "axis", confine: true, axisPointer: { type: "shadow" }, valueFormatter: (wait) => (wait == null ? "-" : `${number(wait)} ${unitName}`) },
    xAxis: { type: "category", data: sizes, axisLabel: { interval: 0 } },
    yAxis: { name: unitName, nameTextStyle: { align: "right", padding: [0, 8, 0, 0] } },
    series: report.policies.map((policy, p) => ({
      name: policy.name, type: "bar", barMaxWidth: 48, data: waits[p].map((wait) => (wait === undefined ? null : wait / unit)),
      label: { show: true, position: "top", color: ink, backgroundColor: "#fff", formatter: ({ value }) => number(value) },
    })),
  });
}

const picker = document.getElementById("queue");
picker.append(...queueNames.map((name) => new Option(name)));
picker.parentElement.hidden = queueNames.length < 2;
picker.onchange = () => drawTimelines(picker.value);
drawTimelines("");
drawWaits("mean");
drawWaits("p95");
window.onresize = () => document.querySelectorAll(".chart").forEach((element) => echarts.getInstanceByDom(element).resize());
