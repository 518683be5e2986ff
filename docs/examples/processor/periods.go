package main

import (
	"cmp"
	"slices"
	"time"

	"github.com/data-sponge/datasponge/streams"
)

// longestBreak is the longest pause within one study period.
const longestBreak = 30 * time.Minute

// An activity is a row of learning.activity.
type activity struct {
	ID         int64
	StudentID  int32
	CourseCode string
	Minutes    int
	StartedAt  time.Time
}

// A student is a row of admin.students.
type student struct {
	ID   int32
	Name string
}

// A course is a row of admin.courses.
type course struct{ Code, Title string }

// A period is a row of views.study_periods.
type period struct {
	StudentID          int32
	Student            *string
	StartedAt, EndedAt time.Time
	Activities         int
	Courses            []string
}

func studyPeriods() *streams.Processor {
	graph := streams.NewGraph[int32, timeline]("study_periods", 1)
	graph.Index("student_id")
	streams.Input(graph, "learning.activity", func(a activity) int32 { return a.StudentID }, (*timeline).change)
	students := streams.Join(graph, "admin.students", func(s student) int32 { return s.ID })
	courses := streams.Lookup(graph, "admin.courses", func(c course) string { return c.Code })

	return streams.Output(graph, func(scope *streams.Scope, id int32, activities timeline) (periods []period, _ error) {
		var name *string
		if found := students(scope); len(found) > 0 {
			name = &found[0].Name
		}
		for _, a := range activities {
			if len(periods) == 0 || a.StartedAt.Sub(periods[len(periods)-1].EndedAt) > longestBreak {
				periods = append(periods, period{StudentID: id, Student: name, StartedAt: a.StartedAt})
			}
			// The two databases are captured apart, so the course may still be on its way.
			found, _ := courses(scope, a.CourseCode)
			periods[len(periods)-1].add(a, cmp.Or(found.Title, a.CourseCode))
		}
		return periods, nil
	})
}

// A timeline is one student's activities, oldest first. It keeps them all, because a late one can join two periods.
type timeline []activity

func (t *timeline) change(before, after *activity) {
	if before != nil {
		*t = slices.DeleteFunc(*t, func(a activity) bool { return a.ID == before.ID })
	}
	if after != nil {
		place, _ := slices.BinarySearchFunc(*t, *after, func(a, b activity) int {
			return cmp.Or(a.StartedAt.Compare(b.StartedAt), cmp.Compare(a.ID, b.ID))
		})
		*t = slices.Insert(*t, place, *after)
	}
}

func (p *period) add(a activity, title string) {
	p.Activities++
	if end := a.StartedAt.Add(time.Duration(a.Minutes) * time.Minute); end.After(p.EndedAt) {
		p.EndedAt = end
	}
	if !slices.Contains(p.Courses, title) {
		p.Courses = append(p.Courses, title)
	}
}
