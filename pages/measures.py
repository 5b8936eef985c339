from fairviz.ui.views.measures import show

show()
