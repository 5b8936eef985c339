from fairviz.ui.views.overview import show

show()
