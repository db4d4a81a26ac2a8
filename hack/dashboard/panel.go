package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/prometheus"
	"github.com/grafana/grafana-foundation-sdk/go/timeseries"
)

const gridWidth = 24

type row struct {
	title  string
	panels []panel
}

type panel struct {
	title, description string
	style              style
	series             []series
}

type series struct{ legend, query string }

type style int

const (
	amounts style = iota
	stacked
	// events are counts for each step of the graph.
	events
	durations
)

// quotaSuffix ends the legend of a series that is drawn as a dashed limit.
const quotaSuffix = " quota"

func (p panel) draw() *timeseries.PanelBuilder {
	graph := timeseries.NewPanelBuilder().
		Title(p.title).
		Description(p.description).
		Datasource(source).
		Height(8).
		Min(0).
		Unit("short").
		Legend(common.NewVizLegendOptionsBuilder().ShowLegend(true).DisplayMode(common.LegendDisplayModeList).Placement(common.LegendPlacementBottom)).
		Tooltip(common.NewVizTooltipOptionsBuilder().Mode(common.TooltipDisplayModeMulti).Sort(common.SortOrderDescending))
	stack := common.NewStackingConfigBuilder().Mode(common.StackingModeNormal)
	switch p.style {
	case amounts:
		graph.LineInterpolation(common.LineInterpolationStepAfter).OverrideByRegexp("/"+quotaSuffix+"$/", []dashboard.DynamicConfigValue{
			{Id: "custom.lineStyle", Value: common.LineStyle{Fill: new(common.LineStyleFillDash), Dash: []float64{10, 10}}},
		})
	case stacked:
		graph.LineInterpolation(common.LineInterpolationStepAfter).Stacking(stack).FillOpacity(30)
	case events:
		graph.Interval(shortestStep).DrawStyle(common.GraphDrawStyleBars).Stacking(stack).FillOpacity(80)
	case durations:
		graph.Interval(shortestStep).Unit("s").ShowPoints(common.VisibilityModeAlways)
	}
	for i, s := range p.series {
		graph.WithTarget(prometheus.NewDataqueryBuilder().RefId(string(rune('A' + i))).Expr(s.query).LegendFormat(s.legend).Range())
	}
	return graph
}
