from fairviz.ui.views.merit import show

show()
